#include "translate_fields.h"

#include <stdio.h>
#include <string.h>

enum { UUID_TEXT_BYTES = 48, CONCURRENT_KERNELS_FLAG = 1 };

#define ATTRIBUTE(field)                                                                           \
    { #field, offsetof(struct cupti_device, field), sizeof(((struct cupti_device *)0)->field) }

static const struct attribute {
    const char *name;
    size_t offset, bytes;
} ATTRIBUTES[] = {
    ATTRIBUTE(memory_bandwidth_kb_per_s),
    ATTRIBUTE(memory_bytes),
    ATTRIBUTE(constant_memory_bytes),
    ATTRIBUTE(l2_cache_bytes),
    ATTRIBUTE(threads_per_warp),
    ATTRIBUTE(core_clock_khz),
    ATTRIBUTE(copy_engines),
    ATTRIBUTE(multiprocessors),
    ATTRIBUTE(max_instructions_per_cycle),
    ATTRIBUTE(max_warps_per_multiprocessor),
    ATTRIBUTE(max_blocks_per_multiprocessor),
    ATTRIBUTE(max_shared_bytes_per_multiprocessor),
    ATTRIBUTE(max_registers_per_multiprocessor),
    ATTRIBUTE(max_registers_per_block),
    ATTRIBUTE(max_shared_bytes_per_block),
    ATTRIBUTE(max_threads_per_block),
    ATTRIBUTE(max_block_x),
    ATTRIBUTE(max_block_y),
    ATTRIBUTE(max_block_z),
    ATTRIBUTE(max_grid_x),
    ATTRIBUTE(max_grid_y),
    ATTRIBUTE(max_grid_z),
    ATTRIBUTE(compute_major),
    ATTRIBUTE(compute_minor),
    ATTRIBUTE(ecc_enabled),
    ATTRIBUTE(mig_enabled),
    ATTRIBUTE(gpu_instance_id),
    ATTRIBUTE(compute_instance_id),
    ATTRIBUTE(is_numa_node),
    ATTRIBUTE(numa_id),
    ATTRIBUTE(texture_clusters),
};

// As nvidia-smi prints them.
static void format_uuid(char text[UUID_TEXT_BYTES], const char *prefix, const uint8_t uuid[16]) {
    int length = snprintf(text, UUID_TEXT_BYTES, "%s", prefix);
    for (int i = 0; i < 16; i++) {
        bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
        length += snprintf(text + length, 4, starts_group ? "-%02x" : "%02x", uuid[i]);
    }
}

static void add_attribute(struct spool *spool, const char *uuid, const char *name, int64_t value,
                          const char *text) {
    spool_add_fact(spool, RECORD_DEVICE_ATTRIBUTE,
                   &(struct device_attribute_record){spool_text(spool, uuid),
                                                     spool_text(spool, name), value,
                                                     spool_text(spool, text)});
}

void translate_device(struct spool *spool, const struct cupti_device *device, size_t bytes) {
    char gpu_uuid[UUID_TEXT_BYTES], mig_uuid[UUID_TEXT_BYTES];
    format_uuid(gpu_uuid, "GPU", device->uuid);
    format_uuid(mig_uuid, "MIG", device->mig_uuid);
    const char *uuid = device->mig_enabled ? mig_uuid : gpu_uuid; // Each instance is a device.

    // A device that CUDA_VISIBLE_DEVICES hides has no ordinal, whatever its record's id says.
    spool_add_fact(spool, RECORD_DEVICE,
                   &(struct device_record){spool_text(spool, uuid), spool_text(spool, device->name),
                                           device->is_visible ? device->id : RECORD_NULL});
    add_attribute(spool, uuid, "gpu_uuid", RECORD_NULL, gpu_uuid);
    add_attribute(spool, uuid, "concurrent_kernels", device->flags & CONCURRENT_KERNELS_FLAG, NULL);
    for (size_t i = 0; i < COUNT_OF(ATTRIBUTES); i++) {
        const struct attribute *attribute = &ATTRIBUTES[i];
        if (attribute->offset + attribute->bytes > bytes)
            continue;
        int64_t value = 0;
        memcpy(&value, (const uint8_t *)device + attribute->offset, attribute->bytes);
        add_attribute(spool, uuid, attribute->name, value == CUPTI_NO_ID ? RECORD_NULL : value,
                      NULL);
    }
}
