// The sync-free solve's shape. Shared by host and device.
#pragma once

// The most work-items in a group. Small groups wait for few rows at their barrier.
enum { SYNC_FREE_GROUP = 32 };

// Entries that a work-item has loaded before it waits.
#define SYNC_FREE_ENTRIES_HELD(block_size) ((block_size) == 1 ? 4 : 1)
