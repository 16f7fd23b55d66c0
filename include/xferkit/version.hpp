#pragma once

// The build reads the project's version from this file.
#define XFERKIT_VERSION_MAJOR 0
#define XFERKIT_VERSION_MINOR 2
#define XFERKIT_VERSION_PATCH 0
#define XFERKIT_VERSION_STRING "0.2.0"
