// Numbers that set speed, and that change results at most by rounding. Those for GPUs were chosen on an NVIDIA H100,
// and those for CPUs on PoCL.
#pragma once
#include <cstddef>

namespace gpupc::tuning {

constexpr std::size_t gpu_group_size = 256;
constexpr std::size_t cpu_group_size = 64;

// Enough groups for a reduction to fill the device, and few enough to read their sums back at once.
constexpr std::size_t reduction_groups_per_unit = 8;

// A lane of a slice reads its entries one after another, so a wide slice ends late. Larger matrices hide wider
// ones: the width may grow by one for so many entries of the matrix, up to a bound.
constexpr int entries_per_slice_width = 200000;
constexpr int most_slice_width = 128;
// To share a row costs too, so in any matrix a lane may take so many entries, unless they have more scalars than this.
constexpr int short_lane_entries = 16;
constexpr int short_lane_scalars = 144;

// A launch costs about as much as so many passes of a GPU's work-group, or a CPU thread's pass over so many items.
// Levels that are no wider share a launch of one work-group.
constexpr int gpu_passes_per_launch = 2;
constexpr int cpu_items_per_launch = 2048;
// A level takes microseconds, so a launch of this many stays far below a watchdog's seconds.
constexpr int levels_per_launch_under_watchdog = 8192;

// The elimination gives a pivot up to so many work-items, and more if its level has fewer than so many a unit.
constexpr int lanes_per_pivot = 32;
constexpr std::size_t elimination_items_per_unit = 512;

// A triangular solve with more launches than this becomes the one launch of the sync-free kernel.
constexpr std::size_t most_launches_by_level = 16;
// All groups of that kernel must be on the device at once. An NVIDIA compute unit has the registers for 8 groups of
// 32 items whatever they use, and for 12 if an item uses at most 168. It stays under that while its block and its
// three rows take at most so many bytes.
constexpr std::size_t sync_free_groups_per_unit = 8;
constexpr std::size_t light_sync_free_groups_per_unit = 12;
constexpr std::size_t light_sync_free_item_bytes = 256;

// An ISAI row goes to a work-group if it is so many times the mean, with the threshold kept within these bounds:
// rows that stand out would keep the whole device waiting, and a uniform length does so only if it is great.
constexpr int long_row_factor = 4;
constexpr int least_long_row = 32;
constexpr int most_short_row = 128;
constexpr std::size_t long_row_group_size = 64;

constexpr std::size_t tile_groups_per_unit = 4;

// The most work-items that share a row in a pass over a CSR matrix.
constexpr int lanes_per_row_team = 32;

// A graph with so many entries is coloured on the device, if that takes no longer than the host would. A round of
// waiting takes a microsecond, in which the host passes so many entries; a large graph's rows wait in several turns.
constexpr int least_entries_to_colour_on_device = 1 << 17;
constexpr int entries_per_colouring_round = 200, most_colouring_rounds = 8192;

// The columns of a dense inverse that one work-group eliminates, before all others catch up in one launch.
constexpr int dense_panel_columns = 16;

// The counts that one work-item of a prefix sum takes.
constexpr int scan_run = 64;

// The work-groups that merge the long rows of a product's pattern.
constexpr std::size_t merge_groups_per_unit = 12;
constexpr std::size_t merge_group_size = 64;
// A product's entries are shared among work-items while a compute unit gets no more than so many, and each has so many
// terms to search for.
constexpr std::size_t product_items_per_unit = 8192;
constexpr int least_terms_per_lane = 8;
// A product whose left matrix has a longer row than this pays for the transposed pattern of the right one.
constexpr int longest_searched_row = 2048;

}  // namespace gpupc::tuning
