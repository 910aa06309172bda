#include "os/io_queue.hpp"

#include "base/error.hpp"

#include <algorithm>

namespace penstock {
namespace {

IoResult from_ring_result(int returned) {
    return returned >= 0 ? IoResult(static_cast<size_t>(returned)) : std::unexpected(-returned);
}

// Returns 0 or an errno.
int create_ring(io_uring& ring, unsigned depth, bool kernel_polls) {
    // Twice the depth: a polling kernel thread can complete a request before it frees the request's queue entry.
    if (const int result = io_uring_queue_init(2 * depth, &ring, kernel_polls ? IORING_SETUP_SQPOLL : 0); result < 0)
        return -result;
    // A sandbox can allow the one call and refuse the other; and before 5.11, a polling kernel fails each read of a
    // file that is not registered.
    const bool lacks_polling = kernel_polls && (ring.features & IORING_FEAT_SQPOLL_NONFIXED) == 0;
    const IoResult entered = from_ring_result(lacks_polling ? -EOPNOTSUPP : io_uring_get_events(&ring));
    if (!is_unsupported(entered)) return 0;
    io_uring_queue_exit(&ring);
    return entered.error();
}

} // namespace

IoQueue::~IoQueue() {
    if (!ring_) return;
    auto in_flight_count = std::ranges::count(requests_, IoRequest::State::in_flight, &IoRequest::state);
    while (in_flight_count > 0) {
        const IoResult entered = from_ring_result(io_uring_submit_and_wait(&*ring_, 1));
        // Closing the ring cancels what is left.
        if (!entered && !is_retryable(entered)) break;
        const unsigned completed_count = io_uring_cq_ready(&*ring_);
        io_uring_cq_advance(&*ring_, completed_count);
        in_flight_count -= completed_count;
    }
    io_uring_queue_exit(&*ring_);
}

void IoQueue::enable_ring(unsigned depth, bool kernel_polls) {
    if (std::exchange(has_tried_ring_, true)) return;
    const int error = create_ring(ring_.emplace(), depth, kernel_polls);
    if (error == 0) return;
    ring_.reset();
    log_.fall_back("io_uring", std::strerror(error));
}

void IoQueue::push(IoRequest request) {
    requests_.push_back(std::move(request));
    if (ring_) enqueue(requests_.back());
}

void IoQueue::enqueue(IoRequest& request) {
    io_uring_sqe* entry = io_uring_get_sqe(&*ring_);
    if (entry == nullptr) throw Error("io_uring", "the submission queue is full");
    const std::span<std::byte> rest = request.buffer.subspan(request.transferred);
    const int opcode = request.operation == IoRequest::Operation::read ? IORING_OP_READ : IORING_OP_WRITE;
    // The length has 32 bits; the rest of a longer request is continued like that of any short one.
    io_uring_prep_rw(opcode, entry, request.fd, rest.data(), static_cast<unsigned>(std::min(rest.size(), GiB)),
                     request.offset + request.transferred);
    io_uring_sqe_set_data(entry, &request);
    request.state = IoRequest::State::in_flight;
}

void IoQueue::submit() {
    if (ring_) enter_ring(0);
}

void IoQueue::enter_ring(unsigned wait_count) {
    const IoResult entered = from_ring_result(io_uring_submit_and_wait(&*ring_, wait_count));
    if (!entered && !is_retryable(entered)) throw Error("io_uring", entered.error());
    io_uring_cqe* completion = nullptr;
    while (io_uring_peek_cqe(&*ring_, &completion) == 0) {
        IoRequest& request = *static_cast<IoRequest*>(io_uring_cqe_get_data(completion));
        const IoResult result = from_ring_result(completion->res);
        io_uring_cqe_seen(&*ring_, completion);
        request.state = IoRequest::State::pending;
        // The kernel could not queue it, or RLIMIT_NPROC denied it a worker. A synchronous call needs neither.
        if (result == std::unexpected(EAGAIN) || result == std::unexpected(ECANCELED)) {
            log_.fall_back("io_uring", std::strerror(result.error()));
            continue;
        }
        complete(request, result);
        if (request.state == IoRequest::State::pending) enqueue(request);
    }
}

void IoQueue::complete(IoRequest& request, IoResult result) {
    if (result == std::unexpected(EINTR)) return;
    request.transferred += result.value_or(0);
    request.error = result.error_or(0);
    if (result.value_or(0) == 0 || request.transferred >= request.min_size) request.state = IoRequest::State::complete;
}

const IoRequest& IoQueue::wait_for_front() {
    IoRequest& request = requests_.front();
    while (request.state == IoRequest::State::in_flight) enter_ring(1);
    while (request.state == IoRequest::State::pending) {
        const std::span<std::byte> rest = request.buffer.subspan(request.transferred);
        const auto offset = static_cast<off_t>(request.offset + request.transferred);
        const bool is_read = request.operation == IoRequest::Operation::read;
        complete(request, to_io_result(is_read ? ::pread(request.fd, rest.data(), rest.size(), offset)
                                               : ::pwrite(request.fd, rest.data(), rest.size(), offset)));
    }
    return request;
}

void IoQueue::pop() {
    while (requests_.front().state == IoRequest::State::in_flight) enter_ring(1);
    requests_.pop_front();
}

} // namespace penstock
