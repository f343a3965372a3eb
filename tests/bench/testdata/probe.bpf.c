// The floors that iotrace is measured against. The bare probe is the least that a tracer can do for a call: a map
// lookup and a clock read on each side, and one small record. The empty one does nothing at all.
#include "vmlinux.h"

#include <bpf/bpf_helpers.h>

#define RING_SIZE (32 << 20)

struct record {
	u64 start, duration, tid, number, result, unused;
};

// A thread's call in progress, by thread id. Only the benchmark's own threads have an entry.
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, u32);
	__type(value, u64[2]);
	__uint(max_entries, 4096);
} calls SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, RING_SIZE);
} ring SEC(".maps");

static u64 *own_call(void)
{
	u32 tid = bpf_get_current_pid_tgid();

	return bpf_map_lookup_elem(&calls, &tid);
}

SEC("tp_btf/sys_enter")
int bare_enter(u64 *ctx)
{
	u64 *call = own_call();

	if (call) {
		call[0] = bpf_ktime_get_ns();
		call[1] = ctx[1];
	}
	return 0;
}

SEC("tp_btf/sys_exit")
int bare_exit(u64 *ctx)
{
	u64 *call = own_call();
	struct record *r = call ? bpf_ringbuf_reserve(&ring, sizeof(*r), 0) : NULL;

	if (r) {
		*r = (struct record){call[0], bpf_ktime_get_ns() - call[0], bpf_get_current_pid_tgid(), call[1], ctx[1],
				     0};
		bpf_ringbuf_submit(r, BPF_RB_NO_WAKEUP);
	}
	return 0;
}

SEC("tp_btf/task_newtask")
int bare_inherit(u64 *ctx)
{
	u64 *call = own_call();
	u32 child = ((struct task_struct *)ctx[0])->pid;

	if (call)
		bpf_map_update_elem(&calls, &child, call, BPF_ANY);
	return 0;
}

SEC("tp_btf/sched_process_exit")
int bare_forget(void)
{
	u32 tid = bpf_get_current_pid_tgid();

	bpf_map_delete_elem(&calls, &tid);
	return 0;
}

SEC("tp_btf/sys_enter")
int empty_enter(void)
{
	return 0;
}

SEC("tp_btf/sys_exit")
int empty_exit(void)
{
	return 0;
}

char LICENSE[] SEC("license") = "Dual MIT/GPL";
