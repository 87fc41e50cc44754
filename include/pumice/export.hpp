#pragma once

/// Marks the classes and functions that libpumice exports. Everything else in it is hidden.
#if !defined(_WIN32)
#define PUMICE_API __attribute__((visibility("default")))
#elif defined(PUMICE_BUILDING_LIBRARY)
#define PUMICE_API __declspec(dllexport)
#else
#define PUMICE_API __declspec(dllimport)
#endif
