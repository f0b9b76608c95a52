/* Other tools' files do not say what identifies a function. This works it out from the whole file.
 */
#pragma once

#include "profile/profile.h"

/* A reader gives each frame its whole path, a root only if the file states it, and its first line
 * as its `twin`. This guesses the roots, and keeps a `twin` only where it is needed to tell two
 * functions apart, so that the next deploy's or the next edit's file has the same functions. */
void profile_guess_places(struct profile *profile);
