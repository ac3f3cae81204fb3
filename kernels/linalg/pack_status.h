// What the kernels that pack matrices report. Shared by host and device.
#pragma once

// Slots of a DeviceStatus. Each holds a block row.
enum { PACK_NONFINITE, PACK_BEYOND_SINGLE, PACK_STATUS_SLOTS };
