#include "api/boundary.hpp"
#include "penstock.hpp"
#include "sink/sinks.hpp"
#include "stream/buffer_pool.hpp"
#include "stream/write_loop.hpp"

#include <algorithm>

namespace penstock {

class Writer::State {
  public:
    explicit State(int fd) : file_(borrow_file(fd)), sink_(create_sink(file_, {.pipe = {.closes = true}}, log_)) {}
    State(const State&) = delete;
    State& operator=(const State&) = delete;
    ~State();

    std::span<std::byte> reserve(size_t size);
    void commit(size_t size);
    void flush();
    void close();

  private:
    void write_buffer();
    // Runs a step that may lose bytes. If it does, every later one fails in the same way.
    void run_step(const std::function<void()>& step);

    FallbackLog log_;
    File file_;
    std::unique_ptr<Sink> sink_;
    const TransferSettings settings_;
    Counters counters_;
    WriteLoop write_loop_{*sink_, settings_, counters_};
    BufferPool buffers_{{}, log_};
    WritableBuffer buffer_;
    size_t filled_size_ = 0;
    std::optional<Error> failure_;
    bool is_closed_ = false;
};

Writer::State::~State() {
    try {
        if (!is_closed_) flush();
    } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): a program that needs to know calls close().
    }
}

std::span<std::byte> Writer::State::reserve(size_t size) {
    if (buffer_.bytes.size() - filled_size_ < std::max<size_t>(size, 1)) {
        write_buffer();
        if (size > max_size) throw SystemError(Error(file_.name(), ENOMEM));
        buffers_.configure(write_loop_.get_capabilities());
        buffer_ = with_public_errors([&] {
            return buffers_.allocate(std::max(size, min_vmsplice_size), std::max(size, buffers_.get_chunk_size()));
        });
    }
    return buffer_.bytes.subspan(filled_size_);
}

void Writer::State::commit(size_t size) {
    if (size > buffer_.bytes.size() - filled_size_)
        throw SystemError(Error(file_.name(), "more committed than reserved", EINVAL));
    filled_size_ += size;
}

void Writer::State::write_buffer() {
    if (is_closed_) throw SystemError(write_error(file_.name(), EBADF));
    Chunk chunk = buffer_.bytes.empty() ? Chunk{} : buffers_.commit(buffer_, filled_size_).chunk;
    buffer_ = {};
    filled_size_ = 0;
    run_step([&] { write_loop_.write(chunk); });
}

void Writer::State::flush() {
    write_buffer();
    run_step([this] { sink_->flush(write_loop_.get_poller()); });
}

void Writer::State::close() {
    if (!is_closed_) {
        try {
            write_buffer();
            run_step([this] { sink_->close(); });
        } catch (const SystemError&) { // NOLINT(bugprone-empty-catch): `failure_` is thrown below.
        }
        if (file_.fd() >= 0) ::close(file_.fd());
        is_closed_ = true;
    }
    if (failure_) throw SystemError(*failure_);
}

void Writer::State::run_step(const std::function<void()>& step) {
    try {
        const SigpipeGuard guard;
        if (!failure_) step();
    } catch (const BrokenPipe&) {
        failure_ = write_error(file_.name(), EPIPE);
    } catch (const Error& error) {
        failure_ = error;
    }
    if (failure_) throw SystemError(*failure_);
}

Writer::Writer(int fd) : state_(with_public_errors([fd] { return std::make_unique<State>(fd); })) {}
Writer::Writer(Writer&& other) noexcept = default;
Writer& Writer::operator=(Writer&& other) noexcept = default;
Writer::~Writer() = default;

std::span<std::byte> Writer::reserve(size_t size) { return state_->reserve(size); }
void Writer::commit(size_t size) { state_->commit(size); }
void Writer::flush() { state_->flush(); }
void Writer::close() { state_->close(); }

void Writer::write(std::span<const std::byte> bytes) {
    while (!bytes.empty()) {
        const std::span<std::byte> buffer = state_->reserve(1);
        const size_t size = std::min(buffer.size(), bytes.size());
        std::ranges::copy(bytes.first(size), buffer.begin());
        state_->commit(size);
        bytes = bytes.subspan(size);
    }
}

} // namespace penstock
