//! Compiles WGSL with naga. Requests, reflection and errors cross the C boundary as JSON, which
//! `src/compile/wgsl/wgsl.cpp` reads and writes.

mod alignment;
mod constants;
mod functions;
mod input;
mod ir;
mod parts;
mod passes;
mod syntax;
mod wesl;

use naga::back::PipelineConstants;
use naga::back::pipeline_constants::PipelineConstantError;
use naga::back::spv;
use naga::common::wgsl::{ToWgsl, TryToWgsl, TypeContext};
use naga::proc::{
    BoundsCheckPolicies, BoundsCheckPolicy, ConstantEvaluator, ExpressionKindTracker, Layouter,
};
use naga::valid::{GlobalUse, ModuleInfo, ValidationError};
use naga::{
    AddressSpace, ArraySize, Expression, Handle, ImageClass, Literal, Module, Scalar, Span, Type,
    TypeInner, WithSpan,
};
use serde_json::{Value, json};
use std::collections::HashSet;
use std::error::Error;

use crate::{Bytes, borrow, guard};
use input::{Finder, MAIN_FILE};
use parts::Part;
use syntax::{Code, Place};
use wesl::Renamed;

/// A Shader is source text that has been parsed and validated. Any number of threads may generate
/// code from it at once.
pub struct Shader {
    /// The text that naga read, to which its spans refer.
    code: Code,
    /// The signatures of the functions, as the source declares them.
    functions: Value,
    whole: Part,
}

/// Encodes an error as JSON. Each label is a byte range in naga's text, with a remark. The entry
/// points turn the ranges into places in the user's files, with `Code::locate`.
fn fault<'a>(
    message: &str,
    labels: impl Iterator<Item = (Span, &'a str)>,
    notes: Vec<&str>,
) -> String {
    let labels: Vec<Value> = labels
        .filter_map(|(span, text)| span.to_range().map(|range| (range, text)))
        .map(|(range, text)| json!({"begin": range.start, "end": range.end, "text": text}))
        .collect();
    json!({"message": message, "labels": labels, "notes": notes}).to_string()
}

/// Joins an error's message with the messages of its causes.
fn causes(error: &dyn Error) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    let messages: Vec<String> = chain.map(ToString::to_string).collect();
    messages.join(": ")
}

fn plain_fault(error: &dyn Error) -> String {
    fault(&causes(error), std::iter::empty(), Vec::new())
}

fn validation_fault(error: &WithSpan<ValidationError>) -> String {
    // The last span is the narrowest, so it goes first, as the error's location.
    let spans: Vec<_> = error.spans().map(|(span, _)| (*span, "")).collect();
    fault(&causes(error), spans.into_iter().rev(), Vec::new())
}

fn validate(module: &Module) -> Result<ModuleInfo, String> {
    ir::validate(module).map_err(|error| validation_fault(&error))
}

fn parse(code: &Code, renamed: &Renamed) -> Result<Shader, String> {
    let source = code.text();
    let mut module = naga::front::wgsl::parse_str(source)
        .map_err(|error| fault(error.message(), error.labels(), error.notes().collect()))?;
    constants::complete(&mut module);
    alignment::lay_out_nested_structs(&mut module, source).map_err(|cause| {
        let message = format!("cannot lay out the structs that have @align: {cause}");
        fault(&message, std::iter::empty(), Vec::new())
    })?;
    let mut functions = functions::describe(&module);
    for it in functions["signatures"].as_array_mut().into_iter().flatten() {
        it["callee"] = it["name"].clone();
        it["name"] = json!(renamed.public(it["callee"].as_str().unwrap_or_default()));
    }
    renamed.restore(&mut module);
    ir::rewrite(&mut module)?;
    Ok(Shader {
        code: code.clone(),
        functions,
        whole: Part::new(module)?,
    })
}

/// Replaces each global expression that depends on overrides with the value that it has when they
/// are at their defaults, if that can be evaluated.
fn evaluate_defaults(module: &mut Module) {
    let kinds = ExpressionKindTracker::from_arena(&module.global_expressions);
    let handles = module.global_expressions.iter().map(|(handle, _)| handle);
    let pending: Vec<_> = handles.filter(|&handle| !kinds.is_const(handle)).collect();
    let mut layouter = Layouter::default();
    for handle in pending {
        let value = match module.global_expressions[handle].clone() {
            Expression::Override(constant) => module.overrides[constant].init,
            expression => {
                let mut kinds = ExpressionKindTracker::from_arena(&module.global_expressions);
                ConstantEvaluator::for_wgsl_module(module, &mut kinds, &mut layouter, false)
                    .try_eval_and_append(expression, Span::UNDEFINED)
                    .ok()
            }
        };
        if let Some(value) = value {
            module.global_expressions[handle] = module.global_expressions[value].clone();
        }
    }
}

/// Returns a constant scalar expression as a JSON number, or null if it is not one.
fn literal(module: &Module, expression: Handle<Expression>) -> Value {
    match module.global_expressions[expression] {
        Expression::Constant(constant) => literal(module, module.constants[constant].init),
        Expression::ZeroValue(_) => json!(0),
        Expression::Literal(value) => match value {
            Literal::Bool(value) => json!(u8::from(value)),
            Literal::F16(value) => json!(value.to_f64()),
            Literal::F32(value) => json!(value),
            Literal::F64(value) | Literal::AbstractFloat(value) => json!(value),
            Literal::I16(value) => json!(value),
            Literal::U16(value) => json!(value),
            Literal::I32(value) => json!(value),
            Literal::U32(value) => json!(value),
            Literal::I64(value) | Literal::AbstractInt(value) => json!(value),
            Literal::U64(value) => json!(value),
        },
        _ => Value::Null,
    }
}

fn describe_image(class: ImageClass) -> Value {
    match class {
        ImageClass::Sampled { kind, multi } => {
            json!({"scalar": Scalar { kind, width: 4 }.try_to_wgsl(), "multisampled": multi})
        }
        ImageClass::Depth { multi } => json!({"depth": true, "multisampled": multi}),
        ImageClass::Storage { format, .. } => {
            json!({"scalar": Scalar::from(format).try_to_wgsl(), "format": format.to_wgsl()})
        }
        ImageClass::External => json!({}),
    }
}

fn describe_type(module: &Module, handle: Handle<Type>) -> Value {
    let length = |size| match size {
        ArraySize::Constant(count) => Some(count.get()),
        _ => None,
    };
    let (kind, mut value) = match module.types[handle].inner {
        TypeInner::Atomic(_)
            if module.types[handle].name.as_deref() == Some(ir::ATOMIC_PAIR_TYPE) =>
        {
            ("vector", json!({"scalar": "u32", "count": 2}))
        }
        TypeInner::Scalar(scalar) | TypeInner::Atomic(scalar) => {
            ("scalar", json!({"scalar": scalar.try_to_wgsl()}))
        }
        TypeInner::Vector { size, scalar } => (
            "vector",
            json!({"scalar": scalar.try_to_wgsl(), "count": size as u8}),
        ),
        TypeInner::Matrix {
            columns,
            rows,
            scalar,
        } => (
            "matrix",
            json!({"scalar": scalar.try_to_wgsl(), "rows": rows as u8, "columns": columns as u8,
                   "size": module.types[handle].inner.size(module.to_ctx())}),
        ),
        TypeInner::Array { base, size, stride } => (
            "array",
            json!({"element": base.index(), "count": length(size), "stride": stride}),
        ),
        TypeInner::BindingArray { base, size } => (
            "binding_array",
            json!({"element": base.index(), "count": length(size)}),
        ),
        TypeInner::Struct { ref members, span } => {
            let members: Vec<Value> = members
                .iter()
                .map(|it| json!({"name": it.name, "offset": it.offset, "type": it.ty.index()}))
                .collect();
            let sized = !module.types[handle]
                .inner
                .is_dynamically_sized(&module.types);
            (
                "struct",
                json!({"members": members, "size": sized.then_some(span)}),
            )
        }
        TypeInner::Image {
            dim,
            arrayed,
            class,
        } => {
            let mut image = describe_image(class);
            image["dimension"] = json!(dim.to_wgsl());
            image["arrayed"] = json!(arrayed);
            ("image", image)
        }
        TypeInner::Sampler { comparison } => ("sampler", json!({"depth": comparison})),
        _ => ("other", json!({})),
    };
    value["kind"] = json!(kind);
    value["name"] = json!(module.to_ctx().type_to_string(handle));
    value
}

fn describe_globals(module: &Module, info: &ModuleInfo) -> Vec<Value> {
    let describe = |(handle, variable): (_, &naga::GlobalVariable)| {
        let space = match variable.space {
            AddressSpace::Uniform => "uniform",
            AddressSpace::Storage { .. } => "storage",
            AddressSpace::Immediate => "immediate",
            AddressSpace::Handle => "handle",
            _ => return None,
        };
        let uses: GlobalUse = (0..module.entry_points.len())
            .map(|entry| info.get_entry_point(entry)[handle])
            .collect();
        Some(json!({
            "name": variable.name,
            "space": space,
            "type": variable.ty.index(),
            "group": variable.binding.as_ref().map_or(0, |it| it.group),
            "binding": variable.binding.as_ref().map_or(0, |it| it.binding),
            "used": !uses.is_empty(),
            "reads": uses.intersects(GlobalUse::READ | GlobalUse::ATOMIC),
            "writes": uses.intersects(GlobalUse::WRITE | GlobalUse::ATOMIC),
        }))
    };
    module
        .global_variables
        .iter()
        .filter_map(describe)
        .collect()
}

/// Describes a module's types, resources, overrides and entry points as JSON.
fn describe(mut module: Module, info: &ModuleInfo) -> Value {
    if let Some((evaluated, _)) = constants::evaluate_overrides(&module, &Default::default()) {
        module = evaluated;
    }
    evaluate_defaults(&mut module);
    let module = &module;
    let types = module.types.iter().map(|(it, _)| describe_type(module, it));
    let overrides = module.overrides.iter().map(|(_, it)| {
        let name = it
            .name
            .as_ref()
            .filter(|it| !it.starts_with(ir::HIDDEN_PREFIX));
        json!({"name": name, "id": it.id, "type": it.ty.index(),
               "default": it.init.map(|init| literal(module, init))})
    });
    let entry_points = module.entry_points.iter().map(|entry| {
        let size = [0, 1, 2].map(|axis| {
            let expression = entry.workgroup_size_overrides.and_then(|all| all[axis]);
            expression.map_or(json!(entry.workgroup_size[axis]), |it| literal(module, it))
        });
        json!({"name": entry.name, "stage": format!("{:?}", entry.stage), "workgroup_size": size})
    });
    json!({
        "types": types.collect::<Value>(),
        "globals": describe_globals(module, info),
        "overrides": overrides.collect::<Value>(),
        "entry_points": entry_points.collect::<Value>(),
    })
}

/// The number of every SPIR-V capability is below this.
const CAPABILITY_NUMBERS: u32 = 8192;

fn writer_options<'a>(request: &Value, source: &'a str) -> spv::Options<'a> {
    // naga avoids the capabilities that it is denied, where it has a polyfill. It gets all the
    // others, since pumice's own check of the result can name the feature that a device lacks.
    let lacks = |capability| match capability {
        spv::Capability::DotProduct => request["integer_dot_product"] == false,
        spv::Capability::Int8 => request["int8"] == false,
        spv::Capability::StorageInputOutput16 => request["varyings_16_bit"] == false,
        _ => false,
    };
    let capabilities = (0..CAPABILITY_NUMBERS).filter_map(spv::Capability::from_u32);
    let capabilities = capabilities.filter(|&it| !lacks(it));
    let defaults = spv::Options::default();
    spv::Options {
        lang_version: (1, 5),
        flags: defaults.flags | spv::WriterFlags::DEBUG,
        bounds_check_policies: BoundsCheckPolicies {
            // pumice guards indices itself, in src/spirv/passes/naga/index_guards.cpp.
            index: BoundsCheckPolicy::Unchecked,
            buffer: BoundsCheckPolicy::Unchecked,
            image_load: match request["robust_images"].as_bool() {
                Some(true) => BoundsCheckPolicy::Unchecked,
                _ => BoundsCheckPolicy::ReadZeroSkipWrite,
            },
            binding_array: BoundsCheckPolicy::Unchecked,
        },
        zero_initialize_workgroup_memory: match request["zeroes_workgroup_memory"].as_bool() {
            Some(true) => spv::ZeroInitializeWorkgroupMemoryMode::Native,
            _ => spv::ZeroInitializeWorkgroupMemoryMode::Polyfill,
        },
        force_loop_bounding: false,
        capabilities: Some(capabilities.collect()),
        use_storage_input_output_16: !lacks(spv::Capability::StorageInputOutput16),
        debug_info: (request["lines"] == true).then_some(spv::DebugInfo {
            source_code: source,
            file_name: "",
            language: spv::SourceLanguage::WGSL,
        }),
        ..defaults
    }
}

fn write(shader: &Shader, request: &Value) -> Result<Vec<u32>, String> {
    let index = request["entry"].as_u64().map(|index| index as usize);
    let entry = index.map(|index| &shader.whole.module.entry_points[index]);
    let Part { module, info, .. } = match index {
        Some(index) => shader.whole.around(index)?,
        None => &shader.whole,
    };
    // naga rejects a value for an override that the part does not have.
    let overrides = module.overrides.iter();
    let keys: HashSet<String> = overrides
        .filter_map(|(_, it)| it.id.map(|id| id.to_string()).or_else(|| it.name.clone()))
        .collect();
    let constants: PipelineConstants = request["constants"]
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(key, _)| keys.contains(*key))
        .map(|(key, value)| (key.clone(), value.as_f64().unwrap_or(f64::NAN)))
        .collect();
    let evaluated = constants::evaluate_overrides(module, &constants);
    let module = evaluated.as_ref().map_or(module, |(it, _)| it);
    let cause = evaluated.as_ref().and_then(|(_, it)| it.clone());
    let chosen = entry.map(|entry| (entry.stage, entry.name.as_str()));
    let (module, info) =
        ir::resolve_overrides(module, info, chosen, &constants).map_err(|error| match error {
            PipelineConstantError::MissingValue(key) => json!({"missing": key}).to_string(),
            PipelineConstantError::ValidationError(error) => validation_fault(&error),
            error => json!({"unfit": cause.unwrap_or_else(|| causes(&error))}).to_string(),
        })?;
    let pipeline = entry.map(|entry| spv::PipelineOptions {
        shader_stage: entry.stage,
        entry_point: entry.name.clone(),
    });
    let options = writer_options(request, shader.code.text());
    spv::write_vec(&module, &info, &options, pipeline.as_ref()).map_err(|error| plain_fault(&error))
}

/// Makes each OpLine refer to the user's files. It gets a file's number in place of a string's id.
fn relocate_lines(words: &mut [u32], code: &Code) {
    const HEADER_WORDS: usize = 5;
    const OP_LINE_OF_FOUR_WORDS: u32 = 4 << 16 | 8;
    let place_of = code.places_by_line();
    let mut at = HEADER_WORDS;
    while let Some(&first) = words.get(at) {
        if first == OP_LINE_OF_FOUR_WORDS {
            let operands = match place_of(words[at + 2] as usize, words[at + 3] as usize) {
                Some(Place { file, line, column }) => [file, line, column],
                None => [MAIN_FILE, 0, 0],
            };
            words[at + 1..at + 4].copy_from_slice(&operands.map(|it| it as u32));
        }
        at += (first as usize >> 16).max(1);
    }
}

/// Parses and validates the shader in a JSON request, and describes its types, resources, overrides
/// and entry points.
/// On success, `shader` gets an object that the caller must pass to `pumice_wgsl_free`.
///
/// # Safety
/// `request` points to `size` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pumice_wgsl_parse(
    request: *const u8,
    size: usize,
    finder: &Finder,
    shader: &mut *mut Shader,
    out: &mut Bytes,
) -> bool {
    let request = unsafe { borrow(request, size) };
    guard(out, || {
        let request: Value = serde_json::from_slice(request).map_err(|it| plain_fault(&it))?;
        let (code, renamed) = input::prepare(&request, finder)?;
        let parsed = parse(&code, &renamed).map_err(|fault| code.locate(fault))?;
        let mut description = describe(parsed.whole.module.clone(), &parsed.whole.info);
        description["functions"] = parsed.functions.clone();
        *shader = Box::into_raw(Box::new(parsed));
        Ok(description.to_string().into_bytes())
    })
}

/// Frees what `pumice_wgsl_parse` made.
#[unsafe(no_mangle)]
pub extern "C" fn pumice_wgsl_free(shader: Box<Shader>) {
    drop(shader);
}

/// Generates SPIR-V for the entry point whose index is in the JSON request, or else for all.
///
/// # Safety
/// `request` points to `size` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pumice_wgsl_generate(
    shader: &Shader,
    request: *const u8,
    size: usize,
    out: &mut Bytes,
) -> bool {
    let request = unsafe { borrow(request, size) };
    guard(out, || {
        let request: Value = serde_json::from_slice(request).map_err(|it| plain_fault(&it))?;
        let mut words = write(shader, &request).map_err(|fault| shader.code.locate(fault))?;
        if request["lines"] == true {
            relocate_lines(&mut words, &shader.code);
        }
        Ok(words.into_iter().flat_map(u32::to_ne_bytes).collect())
    })
}
