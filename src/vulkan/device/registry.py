"""Writes, from Khronos's registries, the C++ tables of device features and of what SPIR-V needs.

Usage: registry.py VK_XML SPIRV_JSON OUTPUT
"""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree as ET

# Turned on, with their features, wherever a device has them.
EXTENSIONS = [
    "VK_EXT_image_robustness",
    "VK_EXT_pipeline_robustness",
    "VK_EXT_robustness2",
    "VK_EXT_shader_64bit_indexing",
    "VK_EXT_shader_atomic_float",
    "VK_EXT_shader_atomic_float2",
    "VK_EXT_shader_demote_to_helper_invocation",
    "VK_EXT_shader_float8",
    "VK_EXT_shader_image_atomic_int64",
    "VK_EXT_shader_long_vector",
    "VK_EXT_shader_replicated_composites",
    "VK_EXT_shader_subgroup_ballot",
    "VK_EXT_shader_subgroup_partitioned",
    "VK_EXT_shader_subgroup_vote",
    "VK_EXT_subgroup_size_control",
    "VK_KHR_compute_shader_derivatives",
    "VK_KHR_cooperative_matrix",
    "VK_KHR_external_memory_fd",
    "VK_KHR_external_memory_win32",
    "VK_KHR_format_feature_flags2",
    "VK_KHR_maintenance4",
    "VK_KHR_portability_subset",
    "VK_KHR_push_descriptor",
    "VK_KHR_shader_bfloat16",
    "VK_KHR_shader_clock",
    "VK_KHR_shader_expect_assume",
    "VK_KHR_shader_float_controls2",
    "VK_KHR_shader_fma",
    "VK_KHR_shader_integer_dot_product",
    "VK_KHR_shader_maximal_reconvergence",
    "VK_KHR_shader_non_semantic_info",
    "VK_KHR_shader_quad_control",
    "VK_KHR_shader_relaxed_extended_instruction",
    "VK_KHR_shader_subgroup_rotate",
    "VK_KHR_shader_subgroup_uniform_control_flow",
    "VK_KHR_shader_terminate_invocation",
    "VK_KHR_shader_untyped_pointers",
    "VK_KHR_swapchain",
    "VK_KHR_workgroup_memory_explicit_layout",
    "VK_KHR_zero_initialize_workgroup_memory",
    "VK_NV_compute_shader_derivatives",
    "VK_NV_cooperative_matrix",
    "VK_NV_cooperative_matrix2",
    "VK_NV_cooperative_vector",
    "VK_NV_raw_access_chains",
    "VK_NV_shader_atomic_float16_vector",
    "VK_NV_shader_image_footprint",
    "VK_NV_shader_sm_builtins",
    "VK_NV_shader_subgroup_partitioned",
    "VK_VALVE_shader_mixed_float_dot_product",
]

# The last of those is newer than some registries. These are its struct's type, and its features in
# order, by the capability that each allows.
MIXED_DOT_TYPE = 1000673000
MIXED_DOT_FEATURES = {
    "DotProductFloat16AccFloat32VALVE": "shaderMixedFloatDotProductFloat16AccFloat32",
    "DotProductFloat16AccFloat16VALVE": "shaderMixedFloatDotProductFloat16AccFloat16",
    "DotProductBFloat16AccVALVE": "shaderMixedFloatDotProductBFloat16Acc",
    "DotProductFloat8AccFloat32VALVE": "shaderMixedFloatDotProductFloat8AccFloat32",
}

# The features that shaders or the runtime use. The others, some of which cost time, stay off.
WANTED = re.compile(
    r"(shader|storage|uniform|variablePointers|vulkanMemoryModel|subgroup|compute|cooperative"
    r"|workgroupMemory|robust|image|sampler|longVector).*"
    r"|bufferDeviceAddress|fragmentStoresAndAtomics|maintenance4|nullDescriptor"
    r"|multisampleArrayImage|mutableComparisonSamplers"
    r"|pipelineRobustness|runtimeDescriptorArray|sampleRateShading|scalarBlockLayout"
    r"|sparseBinding|timelineSemaphore|vertexPipelineStoresAndAtomics"
)

CORE_STRUCTS = {
    "VkPhysicalDeviceFeatures2": "VK_API_VERSION_1_2",
    "VkPhysicalDeviceVulkan11Features": "VK_API_VERSION_1_2",
    "VkPhysicalDeviceVulkan12Features": "VK_API_VERSION_1_2",
    "VkPhysicalDeviceVulkan13Features": "VK_API_VERSION_1_3",
}


class Registry:
    def __init__(self, path: Path) -> None:
        self.root = ET.parse(path).getroot()
        self.types = {t.get("name"): t for t in self.root.iterfind("types/type[@name]")}

    def resolved(self, name: str) -> str:
        return self.types[name].get("alias", name)

    def struct_row(self, name: str, first: str, last: str, extensions: list[str]) -> str:
        holder = "VkPhysicalDeviceFeatures" if name == "VkPhysicalDeviceFeatures2" else name
        flags = [
            member.findtext("name", "")
            for member in self.types[holder].iterfind("member[type='VkBool32']")
        ]
        listed = " ".join(flag if WANTED.fullmatch(flag) else "-" for flag in flags)
        kind = self.types[name].findall("member[@values]")[0].get("values")
        return f'{{{kind}, sizeof({name}), {first}, {last}, "{" ".join(extensions)}", "{listed}"}}'

    def feature_structs(self) -> Iterator[str]:
        for name, version in CORE_STRUCTS.items():
            yield self.struct_row(name, version, "~0U", [])
        providers: dict[str, list[str]] = {}
        promoted: set[str] = set()
        for extension in self.root.iterfind("extensions/extension"):
            if extension.get("name") not in EXTENSIONS:
                continue
            for required in extension.iterfind("require/type"):
                name = required.attrib["name"]
                if re.fullmatch(r"VkPhysicalDevice\w+Features[A-Z]*", name):
                    providers.setdefault(self.resolved(name), []).append(extension.attrib["name"])
                    if extension.get("promotedto") == "VK_VERSION_1_3":
                        promoted.add(self.resolved(name))
        for name, extensions in providers.items():
            # Vulkan forbids such a struct beside the core struct that it was promoted into.
            last = "VK_API_VERSION_1_2" if name in promoted else "~0U"
            yield self.struct_row(name, "VK_API_VERSION_1_2", last, extensions)

    def single_feature_structs(self) -> Iterator[str]:
        """The structs through which an application can enable core features one by one."""
        names = (it.attrib["name"] for it in self.root.iterfind("feature/require/type"))
        for name in dict.fromkeys(names):
            if re.fullmatch(r"VkPhysicalDevice(?!Vulkan(SC)?\d)\w+Features", name):
                yield self.struct_row(self.resolved(name), "0", "~0U", [])

    def needs(self, table: str) -> Iterator[tuple[str, str]]:
        for entry in self.root.iterfind(f"{table}/*"):
            enablers = dict.fromkeys(enabler_name(enable) for enable in entry)
            yield entry.attrib["name"], " ".join(enablers)


def enabler_name(enable: ET.Element) -> str:
    given = enable.attrib
    if "property" in given:
        return given["member"] if given["value"] == "VK_TRUE" else given["value"]
    return given.get("feature") or given.get("extension") or given["version"]


def table(kind: str, name: str, rows: list[str]) -> str:
    return f"constexpr {kind} {name}[] = {{\n" + "".join(f"    {row},\n" for row in rows) + "};\n"


def main(vulkan: Path, spirv: Path, output: Path) -> None:
    registry = Registry(vulkan)
    enums = json.loads(spirv.read_text(encoding="utf-8"))["spv"]["enum"]
    numbers = next(enum["Values"] for enum in enums if enum["Name"] == "Capability")
    allowed = dict(registry.needs("spirvcapabilities"))
    providers = dict(registry.needs("spirvextensions"))
    structs = list(registry.feature_structs())
    singles = list(registry.single_feature_structs())
    if "SPV_VALVE_mixed_float_dot_product" not in providers:
        extension = "VK_VALVE_shader_mixed_float_dot_product"
        providers["SPV_VALVE_mixed_float_dot_product"] = extension
        allowed |= MIXED_DOT_FEATURES
        size = f"sizeof(VkBaseOutStructure) + {len(MIXED_DOT_FEATURES)} * sizeof(VkBool32)"
        structs.append(
            f"{{VkStructureType({MIXED_DOT_TYPE}), {size}, VK_API_VERSION_1_2, ~0U, "
            f'"{extension}", "{" ".join(MIXED_DOT_FEATURES.values())}"}}'
        )
    # Of the names that share a number, the one that Vulkan lists comes first.
    capabilities = [
        f'{{{numbers[name]}U, "{name}", "{allowed.get(name, "")}"}}'
        for name in sorted(numbers, key=lambda name: name not in allowed)
    ]
    extensions = [f'{{0, "{name}", "{any_of}"}}' for name, any_of in providers.items()]
    output.write_text(
        table("const char*", "wanted_extensions", [f'"{name}"' for name in EXTENSIONS])
        + table("FeatureStruct", "feature_structs", structs)
        + table("FeatureStruct", "single_feature_structs", singles)
        + table("RequirementRow", "capability_needs", capabilities)
        + table("RequirementRow", "extension_needs", extensions),
        encoding="utf-8",
    )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
