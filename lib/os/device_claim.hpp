#pragma once

#include "base/fallback_log.hpp"
#include "os/file.hpp"

namespace penstock {

// Holds a block device with O_EXCL, so that nothing mounts or claims it while it is written and verified.
class DeviceClaim {
  public:
    // Does nothing for another kind of file. Throws if the device is in use, naming its user where that can be found.
    // Without `is_exclusive` it claims nothing, and only has the partition table reread.
    DeviceClaim(const File& output, bool is_exclusive, FallbackLog& log);

    // Releases the device. If it was written, the kernel is first asked to reread its partition table.
    void release(bool was_written);

  private:
    OwnedFd fd_;
};

} // namespace penstock
