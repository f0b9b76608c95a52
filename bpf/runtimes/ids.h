/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* The language runtimes whose own frames can be walked. */
#pragma once

enum runtime_id {
	RUNTIME_NONE,
	RUNTIME_PYTHON,
	RUNTIME_V8,
	RUNTIME_HOTSPOT,
};
