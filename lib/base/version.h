#pragma once

#define SMOLDER_VERSION "0.1.0"
