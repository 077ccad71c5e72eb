// Selenium runs this with the text of a trace, at the address of the trace engine of DevTools.
const [text, done] = arguments;

function* spansUnder(nodes, callers) {
    for (const node of nodes) {
        const stack = [...callers, node.entry.name];
        yield [stack, node.entry.dur ?? 0];
        yield* spansUnder(node.children, stack);
    }
}

import(location.href).then(async engine => {
    const model = engine.TraceModel.Model.createWithAllHandlers();
    await model.parse(JSON.parse(text).traceEvents);
    const parsed = model.parsedTrace(0);
    const processes = [...(parsed.data ?? parsed).Renderer.processes.values()];
    return processes.flatMap(process => [...process.threads]).map(
        ([tid, thread]) => [tid, thread.name, [...spansUnder(thread.tree?.roots ?? [], [])]]);
}).then(done, error => done(String(error.stack)));
