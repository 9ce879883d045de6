#include "segment_file.h"

#include "gputap/frame.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

void segment_file_init(struct segment_file *file, const char *directory, int64_t wall_start_ns,
                       uint64_t process_key) {
    *file = (struct segment_file){0};
    snprintf(file->directory, sizeof file->directory, "%s", directory);
    snprintf(file->stem, sizeof file->stem, "%019" PRId64 "-%d-%016" PRIx64, wall_start_ns,
             getpid(), process_key);
}

static int make_directories(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    return mkdir(path, S_IRWXU) == 0 || errno == EEXIST ? 0 : -errno;
}

static int open_segment(struct segment_file *file, const char *path) {
    // O_NONBLOCK: a FIFO put in the file's place must not hold the worker.
    int flags = O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
    if (file->bytes == 0) {
        flags |= O_CREAT | O_EXCL;
        int error = access(file->directory, F_OK) == 0 ? 0 : make_directories(file->directory);
        if (error)
            return error;
    }
    int descriptor = open(path, flags, S_IRUSR | S_IWUSR);
    if (descriptor < 0)
        return -errno;
    struct stat status;
    if (fstat(descriptor, &status) != 0 || (file->bytes > 0 && status.st_ino != file->inode)) {
        close(descriptor);
        return -ESTALE;
    }
    file->inode = status.st_ino;
    return descriptor;
}

static int write_at(int descriptor, const uint8_t *data, size_t bytes, size_t offset) {
    for (size_t done = 0; done < bytes;) {
        ssize_t written = pwrite(descriptor, data + done, bytes - done, (off_t)(offset + done));
        if (written <= 0)
            return written < 0 ? -errno : -EIO;
        done += (size_t)written;
    }
    return 0;
}

// The file is open only during the call: an app that closes all descriptors could otherwise get
// our number for a file of its own, and a child would inherit it.
int segment_file_append(struct segment_file *file, const void *frame, size_t bytes) {
    char path[PATH_MAX + sizeof file->stem + 32];
    snprintf(path, sizeof path, "%s/%s.%08" PRIu32 SEGMENT_SUFFIX, file->directory, file->stem,
             file->number);
    int descriptor = open_segment(file, path);
    if (descriptor < 0)
        return descriptor;
    int error = write_at(descriptor, frame, bytes, file->bytes);
    if (close(descriptor) != 0 && !error)
        error = -errno;
    if (!error)
        file->bytes += bytes;
    else if (file->bytes == 0 ? unlink(path) : truncate(path, (off_t)file->bytes))
        file->bytes++; // Debris stays, which the collector reports; move past its name.
    return error;
}

void segment_file_next(struct segment_file *file) {
    file->number += file->bytes > 0;
    file->bytes = 0;
}
