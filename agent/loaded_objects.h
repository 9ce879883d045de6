// The paths of the shared objects in this process.
#ifndef AGENT_LOADED_OBJECTS_H
#define AGENT_LOADED_OBJECTS_H

#include <stddef.h>

// Returns an argz vector, to walk with argz_next and to free. The program itself is left out.
// It is a copy because dlopen may not be called during dl_iterate_phdr.
char *loaded_objects_list(size_t *bytes);

#endif
