/* Where a push came from, and whether Smolder may be sampling its process as well. */
#pragma once

#include "options/options.h"

enum sender_place {
	SENDER_ELSEWHERE,
	SENDER_NEARBY, /* behind a bridge or a veth, as this host's containers are */
	SENDER_HERE,
};

struct push_sender {
	enum sender_place place;
	uint64_t address; /* a hash of it, without the port */
	uint64_t cgroup;  /* of a sender that is here; 0 if it is not known */
};

/* `socket` is connected to the sender. */
struct push_sender sender_of_socket(int socket);

/* For an IPv4 or IPv6 address in numbers. */
struct push_sender sender_of_address(const char *text);

/* False only if neither this daemon nor another of its fleet can be sampling the sender. */
bool sender_may_be_sampled(const struct push_sender *sender, const struct options *options);
