// The private zstd refers weakly to these tracing hooks. Defining them keeps it from calling an
// app's, which would expect the structures of the app's own version.
unsigned long long ZSTD_trace_compress_begin(const void *context) {
    (void)context;
    return 0;
}

void ZSTD_trace_compress_end(unsigned long long trace_context, const void *trace) {
    (void)trace_context, (void)trace;
}
