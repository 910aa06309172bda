#pragma once

#include "os/file.hpp"

#include <optional>

namespace penstock {

// Drops the file's pages from the page cache, writing dirty ones out first. Needs no privilege.
// Returns false if some are known to have stayed, as all do on tmpfs.
bool evict(const File& file);
void drop_clean_pages(const File& file);
// Whether at least half of a few samples from this part are cached.
bool seems_cached(const File& file, uint64_t start, uint64_t end);
// How much of the file's data is cached. Nothing if the kernel will not tell: it answers only those who own the file
// or may write to it.
std::optional<uint64_t> cached_bytes(const File& file);

} // namespace penstock
