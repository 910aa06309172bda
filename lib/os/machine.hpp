#pragma once

#include "base/units.hpp"

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace penstock {

// The value of the first "name: value" line of a /proc file, or "".
std::string read_proc_field(const char* path, std::string_view name);

// Those of the affinity mask.
unsigned count_usable_cpus(pid_t pid = 0);
// The same, but no more than the control group's quota can keep busy.
unsigned count_allowed_cpus();
// Summed over all CPUs, since the machine started.
Duration get_idle_cpu_time();
// /proc counts CPU time in these.
Duration from_ticks(uint64_t ticks);
uint64_t get_peak_resident_bytes();
// Whether the kernel backs any of this process's private memory with huge pages now.
bool holds_huge_pages();
// All of the machine's, or the control group's limit if that is less.
uint64_t get_total_memory();
// What could be had without swapping, within the control group's limit.
uint64_t get_available_memory();
// Throws, naming `object`, if `bytes` are not available.
void require_memory(std::string_view object, uint64_t bytes);

} // namespace penstock
