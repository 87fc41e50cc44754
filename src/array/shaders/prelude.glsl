// Goes before the routines in every generated kernel. HAS_ and a feature's name is defined if the
// device has that feature.

#extension GL_EXT_control_flow_attributes : require
#ifdef HAS_shaderInt64
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#endif
