const { record, failure } = require("./results.cjs");

function verdict({ fails, result }) {
  if (fails) return { outcome: "skipped", message: "it is expected to fail" };
  if (result?.state === "fail") return failure(result.errors?.[0]);
  return result?.state === "pass" ? { outcome: "passed" } : { outcome: "skipped", message: "it is skipped" };
}

function recordTask(task, titles, place) {
  if (!task.tasks) {
    record("vitest", { ...place, titles, line: task.location?.line ?? 0, ...verdict(task) });
  } else if (task.result?.errors?.length) {
    // The file does not load, or a suite's set-up fails.
    record("vitest", { ...place, ...failure(task.result.errors[0]), outcome: "broke" });
  }
  for (const inner of task.tasks ?? []) recordTask(inner, [...titles, inner.name], place);
}

module.exports = class {
  recorded = new Set();

  onInit(vitest) {
    record("vitest");
    for (const { config } of [vitest, ...(vitest.projects ?? [])]) {
      // Older versions have this setting, but refuse its flag.
      config.includeTaskLocation = true;
      // A test with no stored snapshot would write one, and pass whatever the code does.
      if (config.snapshotOptions?.updateSnapshot === "new") config.snapshotOptions.updateSnapshot = "none";
    }
  }

  onTestModuleStart({ moduleId }) {
    record("vitest", { path: moduleId, outcome: "running" });
  }

  onTestModuleEnd({ task }) {
    this.onFinished([task]);
  }

  onTestRunEnd(modules) {
    this.onFinished(modules.map((module) => module.task));
  }

  // Before version 3, Vitest calls this one alone.
  onFinished(files = []) {
    for (const file of files.filter((each) => !this.recorded.has(each.id))) {
      this.recorded.add(file.id);
      record("vitest", { path: file.filepath, outcome: "waiting" });
      recordTask(file, [], { path: file.filepath, variant: file.projectName ?? "" });
    }
  }
};
