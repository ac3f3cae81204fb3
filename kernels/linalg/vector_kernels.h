// Shared by host and device.
#pragma once

// How many vectors one launch of dot_many or add_many takes.
enum { MANY_VECTORS = 8 };
