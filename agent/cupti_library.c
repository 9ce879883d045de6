#include "cupti_library.h"

#include "cupti_search.h"
#include "gputap/driver.h"

#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

struct cupti_library cupti;

static const struct symbol {
    const char *name;
    void *slot;
    bool optional;
} SYMBOLS[] = {
    {"cuptiGetVersion", &cupti.get_version, false},
    {"cuptiGetResultString", &cupti.get_result_string, false},
    {"cuptiGetCallbackName", &cupti.get_callback_name, false},
    {"cuptiGetContextId", &cupti.get_context_id, false},
    {"cuptiGetStreamIdEx", &cupti.get_stream_id, false},
    {"cuptiSetThreadIdType", &cupti.set_thread_id_type, false},
    {"cuptiActivitySetAttribute", &cupti.set_attribute, false},
    {"cuptiActivityRegisterTimestampCallback", &cupti.register_clock, false},
    {"cuptiActivityRegisterCallbacks", &cupti.register_buffers, false},
    {"cuptiActivityEnable", &cupti.enable, false},
    {"cuptiActivityEnableContext", &cupti.enable_in_context, false},
    {"cuptiActivityDisable", &cupti.disable, false},
    {"cuptiFinalize", &cupti.finalize, false},
    {"cuptiActivityConfigureUnifiedMemoryCounter", &cupti.configure_unified_memory, false},
    {"cuptiActivityFlushAll", &cupti.flush, false},
    {"cuptiActivityGetNextRecord", &cupti.next_record, false},
    {"cuptiActivityGetNumDroppedRecords", &cupti.take_dropped_count, false},
    {"cuptiSubscribe", &cupti.subscribe, false},
    {"cuptiUnsubscribe", &cupti.unsubscribe, false},
    {"cuptiEnableCallback", &cupti.enable_callback, false},
    {"cuptiSubscribe_v2", &cupti.subscribe_v2, true},
    {"cuptiActivityEnableDriverApi", &cupti.enable_driver_call, true},
    {"cuptiActivityEnableRuntimeApi", &cupti.enable_runtime_call, true},
    {"cuptiActivityEnableAllSyncRecords", &cupti.enable_unfinished_queries, true},
};

// It needs no initialisation and touches no context.
static int read_driver_version(void) {
    void *driver = dlopen(DRIVER_LIBRARY, RTLD_LAZY | RTLD_NOLOAD);
    if (!driver)
        return 0;
    int (*get_version)(int *) = (int (*)(int *))dlsym(driver, "cuDriverGetVersion");
    int version = 0;
    if (get_version)
        get_version(&version);
    dlclose(driver);
    return version;
}

bool cupti_library_load(void) {
    cupti.driver_version = read_driver_version();
    void *handle = cupti_search(cupti.driver_version, cupti.error, sizeof cupti.error);
    struct link_map *object;
    if (!handle || dlinfo(handle, RTLD_DI_LINKMAP, &object) != 0)
        return false;
    cupti.handle = handle;
    cupti.path = object->l_name;
    cupti.clock_offset_ns = clock_read_ns(CLOCK_REALTIME) - clock_now_ns();

    for (const struct symbol *symbol = SYMBOLS; symbol < SYMBOLS + COUNT_OF(SYMBOLS); symbol++) {
        void *function = dlsym(handle, symbol->name);
        *(void **)symbol->slot = function;
        if (!function && !symbol->optional) {
            snprintf(cupti.error, sizeof cupti.error,
                     "%s has no %s; gputap needs CUPTI 12.1 to 13.x", cupti.path, symbol->name);
            return false;
        }
    }
    int result = cupti.get_version(&cupti.version);
    if (result != CUPTI_OK) {
        snprintf(cupti.error, sizeof cupti.error, "cuptiGetVersion failed in %s: %s", cupti.path,
                 cupti_result_name(result));
        return false;
    }
    // 11.8 reports the same version as 12.1, but has a soname of its own.
    bool is_old = cupti.version < CUPTI_OLDEST_VERSION || strstr(cupti.path, "libcupti.so.11");
    if (is_old || cupti.version >= CUPTI_FIRST_UNKNOWN_VERSION) {
        snprintf(cupti.error, sizeof cupti.error,
                 "%s is too %s (API version %u); gputap needs CUPTI 12.1 to 13.x", cupti.path,
                 is_old ? "old" : "new", cupti.version);
        return false;
    }
    return true;
}

const char *cupti_result_name(int result) {
    const char *name = NULL;
    cupti.get_result_string(result, &name);
    return name ? name : "an unknown error";
}

// Records carry no length, and version numbers do not settle the layout. So ask the library's
// iterator to step over one record, in a buffer where every word reads as a record of that kind.
static size_t measure_record(uint32_t kind) {
    uint64_t words[128];
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = kind;
    void *record = words;
    if (cupti.next_record((uint8_t *)words, sizeof words, &record) != CUPTI_OK)
        return 0;
    return (size_t)((uint8_t *)record - (uint8_t *)words);
}

size_t cupti_record_bytes(uint32_t kind) {
    static _Atomic size_t known_bytes[CUPTI_KIND_LIMIT];
    if (kind == 0 || kind >= CUPTI_KIND_LIMIT)
        return 0;
    size_t bytes = atomic_load_explicit(&known_bytes[kind], memory_order_relaxed);
    if (bytes == 0) {
        bytes = measure_record(kind);
        atomic_store_explicit(&known_bytes[kind], bytes, memory_order_relaxed);
    }
    return bytes;
}
