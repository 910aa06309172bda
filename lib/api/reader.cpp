#include "api/boundary.hpp"
#include "penstock.hpp"
#include "source/file_source.hpp"
#include "source/uring_reader.hpp"

namespace penstock {
namespace {

Selection create_selection(const std::string& path, const std::vector<FileRange>& requested) {
    std::vector<Range> ranges;
    for (const auto [start, length] : requested) {
        if (start > max_size || (length > max_size && length != FileRange::to_the_end))
            throw Error(path, "a range lies beyond the largest offset", EOVERFLOW);
        ranges.push_back({start, length});
    }
    // To a Selection, "-" is standard input.
    return Selection({path == "-" ? "./-" : path}, std::move(ranges));
}

} // namespace

class Reader::State {
  public:
    State(const std::string& path, const std::vector<FileRange>& ranges)
        : selection_(create_selection(path, ranges)),
          source_(selection_, {.fast_reader = std::make_shared<UringReader>(UringSettings{}, log_)}, log_) {
        source_.open_first();
    }

    Bytes next() {
        if (failure_) throw Error(*failure_);
        try {
            do {
                current_ = {};
                current_ = source_.read_chunk(unlimited, poller_);
            } while (current_.chunk.size == 0 && !current_.is_end);
        } catch (const Error& error) {
            failure_ = error;
            throw;
        }
        return current_.chunk.bytes();
    }

  private:
    FallbackLog log_;
    Selection selection_;
    FileSource source_;
    Poller poller_;
    ReadResult current_;
    std::optional<Error> failure_;
};

Reader::Reader(const std::string& path, const std::vector<FileRange>& ranges)
    : state_(with_public_errors([&] { return std::make_unique<State>(path, ranges); })) {}
Reader::Reader(Reader&& other) noexcept = default;
Reader& Reader::operator=(Reader&& other) noexcept = default;
Reader::~Reader() = default;

std::span<const std::byte> Reader::next() {
    return with_public_errors([this] { return state_->next(); });
}

} // namespace penstock
