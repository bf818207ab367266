collector_sources = files(
  'earlier-children.c',
  'flight-recorder.c',
  'labels.c',
  'outbox.c',
  'pipeline.c',
  'quota.c',
  'recording-meta.c',
  'recording.c',
  'stack-store.c',
  'survivors.c',
  'warm-up.c',
  'files/blocking-io.c',
  'files/held-file.c',
  'files/mapped-image.c',
  'files/open-as-user.c',
  'files/open-mapped.c',
  'files/pins.c',
  'files/subvolumes.c',
  'kernel/kallsyms.c',
  'kernel/kernel-names.c',
  'sampling/batch-clock.c',
  'sampling/booster.c',
  'sampling/cgroup-watch.c',
  'sampling/coverage.c',
  'sampling/cpu-collector.c',
  'sampling/duplicates.c',
  'sampling/event-set.c',
  'sampling/perf-decode.c',
  'sampling/perf-event.c',
  'sampling/record-queue.c',
  'sampling/ring-losses.c',
  'sampling/ring-sizes.c',
  'sampling/sampler-setup.c',
  'sampling/sampler.c',
  'sampling/target-events.c',
  'system/cgroup.c',
  'system/cpus.c',
  'system/child.c',
  'system/held-process.c',
  'system/proc.c',
  'system/this-kernel.c',
  'system/unit-names.c',
  'tracker/lookahead.c',
  'tracker/maps.c',
  'tracker/process.c',
  'tracker/tracker.c',
  'tracker/whole-names.c',
  'workers/client.c',
  'workers/language-frames.c',
  'workers/memory-loans.c',
  'workers/perf-map-finder.c',
  'workers/pool.c',
  'workers/replies.c',
  'workers/source-sums.c',
  'workers/space-sync.c',
  'workers/supervisor.c',
  'workers/unwinding-worker.c',
  'workers/inliner.c',
  'workers/worker-files.c',
  'workers/worker-process.c',
)
collector_deps = [
  gio_dep,
  math_dep,
  symbolizer_dep,
  threads_dep,
]

subdir('bpf')
if have_bpf
  collector_sources += files(
    'loader/btf-offsets.c',
    'loader/filter-loader.c',
    'loader/interpreter-loader.c',
    'loader/kernel-layout.c',
    'loader/namer-loader.c',
    'loader/object.c',
    'loader/sampler-loader.c',
  )
  collector_sources += bpf_headers
  collector_deps += libbpf_dep
else
  collector_sources += files('loader/absent.c')
endif

collector_lib = static_library('collector', collector_sources, dependencies: collector_deps)
collector_dep = declare_dependency(link_with: collector_lib, dependencies: collector_deps)
