/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* What the collector tells BPF about Go. */
#pragma once

/* The `index` of a RULE_GOROUTINE: which function has left the goroutine's stack. */
enum go_switch {
	GO_MORESTACK,
	/* These two need no rule where the frame pointer leads back. */
	GO_SYSTEMSTACK,
	GO_ASMCGOCALL,
	GO_INJECTED, /* none has, but a signal's handler has put this one on top of it */
};
