//! Visits the operands of naga's expressions and statements, and the blocks of statements. naga
//! keeps its own visitors private. Each match lists every variant, so that an upgrade of naga which
//! adds one does not compile.

use naga::{
    AtomicFunction, Block, Expression, GatherMode, Handle, HitObjectFunction, ImageQuery,
    RayPipelineFunction, RayQueryFunction, SampleLevel, Statement,
};

pub type Operand = Handle<Expression>;

/// Returns the expressions that an expression refers to.
pub fn of_expression(expression: &mut Expression) -> Vec<&mut Operand> {
    use Expression as E;
    match expression {
        E::Literal(_)
        | E::Constant(_)
        | E::Override(_)
        | E::ZeroValue(_)
        | E::FunctionArgument(_)
        | E::GlobalVariable(_)
        | E::LocalVariable(_)
        | E::CallResult(_)
        | E::AtomicResult { .. }
        | E::WorkGroupUniformLoadResult { .. }
        | E::RayQueryProceedResult
        | E::SubgroupBallotResult
        | E::SubgroupOperationResult { .. } => Vec::new(),
        E::AccessIndex { base: a, .. }
        | E::Splat { value: a, .. }
        | E::Swizzle { vector: a, .. }
        | E::Load { pointer: a }
        | E::Unary { expr: a, .. }
        | E::Derivative { expr: a, .. }
        | E::Relational { argument: a, .. }
        | E::As { expr: a, .. }
        | E::Bitcast { expr: a, .. }
        | E::ArrayLength(a)
        | E::RayQueryVertexPositions { query: a, .. }
        | E::RayQueryGetIntersection { query: a, .. }
        | E::HitObjectQuery { hit_object: a, .. } => vec![a],
        E::Access { base, index } => vec![base, index],
        E::Binary { left, right, .. } => vec![left, right],
        E::Select {
            condition,
            accept,
            reject,
        } => vec![condition, accept, reject],
        E::CooperativeLoad { data, .. } => vec![&mut data.pointer, &mut data.stride],
        E::CooperativeMultiplyAdd { a, b, c } => vec![a, b, c],
        E::Compose { components, .. } => components.iter_mut().collect(),
        E::Math {
            arg,
            arg1,
            arg2,
            arg3,
            ..
        } => with(vec![arg], [arg1, arg2, arg3]),
        E::ImageLoad {
            image,
            coordinate,
            array_index,
            sample,
            level,
        } => with(vec![image, coordinate], [array_index, sample, level]),
        E::ImageQuery { image, query } => match query {
            ImageQuery::Size { level } => with(vec![image], [level]),
            ImageQuery::NumLevels | ImageQuery::NumLayers | ImageQuery::NumSamples => vec![image],
        },
        E::ImageSample {
            image,
            sampler,
            coordinate,
            array_index,
            offset,
            level,
            depth_ref,
            ..
        } => {
            let mut all = with(
                vec![image, sampler, coordinate],
                [array_index, offset, depth_ref],
            );
            match level {
                SampleLevel::Auto | SampleLevel::Zero => {}
                SampleLevel::Exact(level) | SampleLevel::Bias(level) => all.push(level),
                SampleLevel::Gradient { x, y } => all.extend([x, y]),
            }
            all
        }
    }
}

/// Returns the expressions that a statement uses or gives a value, except for the range of an
/// `Emit` and those of nested blocks.
pub fn of_statement(statement: &mut Statement) -> Vec<&mut Operand> {
    use Statement as S;
    match statement {
        S::Emit(_)
        | S::Block(_)
        | S::Break
        | S::Continue
        | S::Kill
        | S::ControlBarrier(_)
        | S::MemoryBarrier(_) => Vec::new(),
        S::If { condition: a, .. } | S::Switch { selector: a, .. } => vec![a],
        S::Loop { break_if: a, .. } | S::Return { value: a } => a.iter_mut().collect(),
        S::Store {
            pointer: a,
            value: b,
        }
        | S::WorkGroupUniformLoad {
            pointer: a,
            result: b,
        }
        | S::SubgroupCollectiveOperation {
            argument: a,
            result: b,
            ..
        }
        | S::SubgroupBallotFindBit {
            argument: a,
            result: b,
            ..
        } => vec![a, b],
        S::ImageStore {
            image,
            coordinate,
            array_index,
            value,
        } => with(vec![image, coordinate, value], [array_index]),
        S::Atomic {
            pointer,
            fun,
            value,
            result,
        } => with(of_atomic(vec![pointer, value], fun), [result]),
        S::ImageAtomic {
            image,
            coordinate,
            array_index,
            fun,
            value,
        } => with(
            of_atomic(vec![image, coordinate, value], fun),
            [array_index],
        ),
        S::Call {
            arguments, result, ..
        } => arguments.iter_mut().chain(result).collect(),
        S::DebugPrintf { arguments, .. } => arguments.iter_mut().collect(),
        S::CooperativeStore { target, data } => vec![target, &mut data.pointer, &mut data.stride],
        S::SubgroupBallot { result, predicate } => with(vec![result], [predicate]),
        S::SubgroupGather {
            mode,
            argument,
            result,
        } => match mode {
            GatherMode::BroadcastFirst | GatherMode::QuadSwap(_) => vec![argument, result],
            GatherMode::Broadcast(lane)
            | GatherMode::Shuffle(lane)
            | GatherMode::ShuffleDown(lane)
            | GatherMode::ShuffleUp(lane)
            | GatherMode::ShuffleXor(lane)
            | GatherMode::QuadBroadcast(lane) => vec![argument, result, lane],
        },
        S::RayQuery { query, fun } => match fun {
            RayQueryFunction::Initialize {
                acceleration_structure,
                descriptor,
            } => {
                vec![query, acceleration_structure, descriptor]
            }
            RayQueryFunction::Proceed { result: a }
            | RayQueryFunction::GenerateIntersection { hit_t: a } => vec![query, a],
            RayQueryFunction::ConfirmIntersection
            | RayQueryFunction::Terminate
            | RayQueryFunction::Begin => vec![query],
        },
        S::RayPipelineFunction(fun) => match fun {
            RayPipelineFunction::TraceRay {
                acceleration_structure,
                descriptor,
                payload,
            } => {
                vec![acceleration_structure, descriptor, payload]
            }
            RayPipelineFunction::ReorderThread { hint, bits } => vec![hint, bits],
        },
        S::HitObject { hit_object, fun } => match fun {
            HitObjectFunction::TraceRay {
                acceleration_structure,
                descriptor,
                payload,
            } => {
                vec![hit_object, acceleration_structure, descriptor, payload]
            }
            HitObjectFunction::RecordMiss { descriptor: a }
            | HitObjectFunction::RecordFromQuery { query: a }
            | HitObjectFunction::ExecuteShader { payload: a } => vec![hit_object, a],
            HitObjectFunction::Reorder { hint: Some(it) } => {
                vec![hit_object, &mut it.hint, &mut it.bits]
            }
            HitObjectFunction::Reorder { hint: None } | HitObjectFunction::RecordEmpty => {
                vec![hit_object]
            }
        },
    }
}

fn with<'a, const N: usize>(
    mut required: Vec<&'a mut Operand>,
    optional: [&'a mut Option<Operand>; N],
) -> Vec<&'a mut Operand> {
    required.extend(optional.into_iter().flatten());
    required
}

fn of_atomic<'a>(
    others: Vec<&'a mut Operand>,
    fun: &'a mut AtomicFunction,
) -> Vec<&'a mut Operand> {
    match fun {
        AtomicFunction::Exchange { compare } => with(others, [compare]),
        _ => others,
    }
}

/// Returns the blocks that are directly inside a statement.
pub fn blocks_of(statement: &mut Statement) -> Vec<&mut Block> {
    match statement {
        Statement::Block(block) => vec![block],
        Statement::If { accept, reject, .. } => vec![accept, reject],
        Statement::Loop {
            body, continuing, ..
        } => vec![body, continuing],
        Statement::Switch { cases, .. } => cases.iter_mut().map(|it| &mut it.body).collect(),
        _ => Vec::new(),
    }
}

/// Calls `visit` for each statement of a block, at any depth, until it fails.
pub fn for_each_statement<E>(
    block: &mut Block,
    visit: &mut dyn FnMut(&mut Statement, naga::Span) -> Result<(), E>,
) -> Result<(), E> {
    for (statement, span) in block.span_iter_mut() {
        visit(statement, span.map_or(naga::Span::UNDEFINED, |it| *it))?;
        for inner in blocks_of(statement) {
            for_each_statement(inner, visit)?;
        }
    }
    Ok(())
}
