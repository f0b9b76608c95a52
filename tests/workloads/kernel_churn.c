/* Loads two pieces of kernel code by turns, ten times a second, so that they reuse addresses.
 * While one runs, the thread has its name. Usage: kernel_churn ROUNDS bpf|module NAME NAME
 * A module is /tmp/NAME.ko, and provides the hash of that name. */
#include <err.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/if_alg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static long checked(long result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return result;
}

static void run_bpf(const char *name, clock_t until)
{
	static const char packet[64];
	struct bpf_insn code[400] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = 3 } };
	union bpf_attr load = { .prog_type = BPF_PROG_TYPE_SOCKET_FILTER,
				.insn_cnt = 400,
				.insns = (long)code,
				.license = (long)"GPL" };
	union bpf_attr run = {
		.test = { .data_size_in = sizeof(packet), .data_in = (long)packet, .repeat = 10000 }
	};

	for (int i = 1; i < 399; i++)
		code[i] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_MUL | BPF_K, .imm = 31 };
	code[399].code = BPF_JMP | BPF_EXIT;
	snprintf(load.prog_name, sizeof(load.prog_name), "%s", name);
	run.test.prog_fd = checked(syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load)), "load");
	while (clock() < until)
		checked(syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof(run)), "run");
	close((int)run.test.prog_fd);
}

static void run_module(const char *name, clock_t until)
{
	static char block[65536];
	struct sockaddr_alg address = { .salg_family = AF_ALG, .salg_type = "hash" };
	int file, listener, hash;
	clock_t began = clock();

	snprintf(block, sizeof(block), "/tmp/%s.ko", name);
	snprintf((char *)address.salg_name, sizeof(address.salg_name), "%s", name);
	file = checked(open(block, O_RDONLY), block);
	checked(syscall(SYS_finit_module, file, "", 0), "finit_module");
	listener = checked(socket(AF_ALG, SOCK_SEQPACKET, 0), "socket");
	checked(bind(listener, (struct sockaddr *)&address, sizeof(address)), "bind");
	hash = checked(accept(listener, NULL, NULL), "accept");
	for (until += clock() - began; clock() < until;)
		checked(send(hash, block, sizeof(block), MSG_MORE), "send");
	close(hash);
	close(listener);
	close(file);
	while (syscall(SYS_delete_module, name, 0) < 0)
		usleep(10000);
}

int main(int argc, char **argv)
{
	for (int round = 0; argc == 5 && round < atoi(argv[1]); round++) {
		const char *name = argv[3 + round % 2];

		prctl(PR_SET_NAME, name);
		(strcmp(argv[2], "bpf") == 0 ? run_bpf : run_module)(name,
								     clock() + CLOCKS_PER_SEC / 10);
	}
	return argc != 5;
}
