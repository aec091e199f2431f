/* Percentiles, from a histogram for each thread with 32 buckets to a doubling. */
#include "bench.h"

#define STEPS 32
#define BUCKETS (40 * STEPS)
#define HISTOGRAMS 256 /* threads beyond these share */

static atomic_uint histograms[HISTOGRAMS][BUCKETS];
static atomic_uint threads_seen;

static int bucket_of(uint64_t nanoseconds)
{
	int doublings = 0;

	for (; nanoseconds >= 2 * STEPS; nanoseconds /= 2)
		doublings++;
	return MIN(doublings * STEPS + (int)nanoseconds, BUCKETS - 1);
}

static double microseconds_of(int bucket)
{
	int doublings = MAX(0, bucket / STEPS - 1);

	return (bucket - doublings * STEPS + 0.5) * (1ull << doublings) / 1e3;
}

double timestamp(void)
{
	return steps ? 0 : now();
}

void note_latency(double seconds)
{
	static _Thread_local atomic_uint *own;

	if (!own)
		own = histograms[threads_seen++ % HISTOGRAMS];
	own[bucket_of(seconds * 1e9)]++;
}

void forget_latencies(void)
{
	memset(histograms, 0, MIN(threads_seen, HISTOGRAMS) * sizeof(histograms[0]));
}

static double percentile(double share)
{
	long counts[BUCKETS] = { 0 }, total = 0, below = 0;
	int bucket = 0;

	for (unsigned int thread = 0; thread < MIN(threads_seen, HISTOGRAMS); thread++)
		for (int i = 0; i < BUCKETS; i++) {
			counts[i] += histograms[thread][i];
			total += histograms[thread][i];
		}
	while ((below += counts[bucket]) < share * total)
		bucket++;
	return microseconds_of(bucket);
}

void report_latencies(void)
{
	if (steps)
		return;
	metric("p50", percentile(0.5));
	metric("p99", percentile(0.99));
}
