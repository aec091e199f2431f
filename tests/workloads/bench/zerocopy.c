/* TCP zerocopy receive on the loopback, while madvise() changes another VMA's flags. */
#include <net/if.h>
#include <netinet/in.h>
#include <linux/tcp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include "bench.h"

#define MAX_SEGMENT 65000

static char *advised;
static atomic_long mapped_pages, copied_pages;

static void prepare(void)
{
	struct ifreq request = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	int fd;

	if (page_size > MAX_SEGMENT)
		skip("a page of %zu KiB does not fit in one TCP segment", page_size / 1024);
	must(fd = socket(AF_INET, SOCK_DGRAM, 0));
	must(ioctl(fd, SIOCSIFFLAGS, &request));
	advised = map_guarded(page_size, MAP_PRIVATE, -1);
}

static void connect_to_self(struct worker *worker)
{
	struct sockaddr_in address = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	socklen_t length = sizeof(address);
	int listener, on = 1;

	must(listener = socket(AF_INET, SOCK_STREAM, 0));
	must(bind(listener, (struct sockaddr *)&address, length));
	must(getsockname(listener, (struct sockaddr *)&address, &length));
	must(listen(listener, 1));
	must(worker->peer = socket(AF_INET, SOCK_STREAM, 0));
	must(setsockopt(worker->peer, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)));
	/* The loopback then copies the data to whole pages, which a receiver can map. */
	must(setsockopt(worker->peer, SOL_SOCKET, SO_ZEROCOPY, &on, sizeof(on)));
	must(connect(worker->peer, (struct sockaddr *)&address, length));
	must(worker->fd = accept(listener, NULL, NULL));
	worker->other = map_guarded(2 * page_size, MAP_PRIVATE, -1);
	worker->memory = mmap(NULL, page_size, PROT_READ, MAP_SHARED, worker->fd, 0);
	check(worker->memory != MAP_FAILED, "cannot map a socket: %s", strerror(errno));
}

/* One message of a page, as in the posting's RPC load */
static long exchange(struct worker *worker)
{
	struct tcp_zerocopy_receive request = { (uintptr_t)worker->memory, .length = page_size };
	socklen_t length = sizeof(request);
	char *message = worker->other, *received = worker->memory;

	word_at(message) = random_next(&worker->random);
	check(send(worker->peer, message, page_size, MSG_ZEROCOPY) == (ssize_t)page_size,
	      "cannot send: %s", strerror(errno));
	must(getsockopt(worker->fd, IPPROTO_TCP, TCP_ZEROCOPY_RECEIVE, &request, &length));
	if (request.length) {
		mapped_pages++;
	} else {
		copied_pages++;
		received = message + page_size;
		must(recv(worker->fd, received, page_size, MSG_WAITALL));
	}
	check(word_at(received) == word_at(message), "a received page holds the wrong data");
	recvmsg(worker->peer, &(struct msghdr){ 0 }, MSG_ERRQUEUE); /* the send's receipt */
	return 1;
}

static void advise(void)
{
	must(madvise(advised, page_size, MADV_RANDOM));
	must(madvise(advised, page_size, MADV_NORMAL));
}

static void report(void)
{
	metric("mapped_percent", 100.0 * mapped_pages / (mapped_pages + copied_pages));
}

const struct load network_loads[] = {
	{ "zerocopy", exchange, prepare, connect_to_self, advise, report },
	{ 0 },
};
