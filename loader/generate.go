package loader

// The same source makes two objects. "base" keeps to what RHEL 8.10 has; "direct" needs 6.2 and reads kernel memory
// without helper calls. Neither depends on the processor: CO-RE picks the registers at load time.

//go:generate go tool bpf2go -target bpfel -tags linux -type record_type -type name_flag -type level -type task_counter -type mode -type lane -type event -type stack_record -type name_head -type mount_table -type file_counter base ../bpf/iotrace.c -- -I../vmlinux -mcpu=v3 -Wall -Wextra -Werror
//go:generate go tool bpf2go -target bpfel -tags linux -no-global-types direct ../bpf/iotrace.c -- -I../vmlinux -mcpu=v3 -Wall -Wextra -Werror -DDIRECT_READS
//go:generate sh -c "cd .. && LC_ALL=C sha256sum bpf/*.[ch] vmlinux/*.h loader/generate.go > loader/sources.sha256"
