/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* What the collector tells BPF about Go. */
#pragma once

/* The `index` of a RULE_GOROUTINE: which function has left the goroutine's stack. */
enum go_switch {
	GO_MORESTACK,
	/* From Go 1.21 these two have a frame, so the frame pointer leads back, and they need no
	   rule. */
	GO_SYSTEMSTACK,
	GO_ASMCGOCALL,
};
