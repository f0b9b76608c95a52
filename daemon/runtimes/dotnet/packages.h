/* Tells the assemblies that came from NuGet packages from the program's own. They lie together in
 * its folder, and only its NAME.deps.json says which is which. */
#pragma once

#include "targets/worker_task.h"

/* The first file is a deps.json. The reply has a 64-bit hash_string() of each such assembly's
 * file name, with a seed of 0. */
worker_task dotnet_parse_packages;
