// Usage: node speedscope_import.js RELEASE_DIRECTORY FILE
// Runs speedscope's importer, and prints each profile's name and [frames, weight] pairs as JSON.
"use strict";
const fs = require("fs");
const path = require("path");
const vm = require("vm");

const [release, file] = process.argv.slice(2);
const bundle = fs.readdirSync(release).find(name => /^speedscope-.*\.js$/.test(name));
const source = fs.readFileSync(path.join(release, bundle), "utf8");

// The package is one bundle with no exports. It is run up to where it loads its importer.
const exported = /\((\w+),\{importFromFileSystemDirectoryEntry:/.exec(source)[1];
const load = new RegExp(`var (\\w+)=Promise\\.resolve\\(\\)\\.then\\(\\(\\)=>\\(\\w+\\(\\),${exported}\\)\\);`)
    .exec(source);
const start = `${source.slice(0, load.index)}${load[0]}return ${load[1]}})()`;

globalThis.window = globalThis.self = globalThis;
globalThis.location = {hash: "", protocol: "file:"};
globalThis.matchMedia = () => ({matches: false});
console.log = () => {};

function describe(profile) {
    const stack = [], stacks = [];
    let since = 0;
    const advance = value => {
        if (stack.length && value > since)
            stacks.push([[...stack], value - since]);
        since = value;
    };
    profile.forEachCall((node, value) => { advance(value); stack.push(node.frame.name); },
                        (node, value) => { advance(value); stack.pop(); });
    return {name: profile.getName(), stacks};
}

vm.runInThisContext(start)
    .then(importer => importer.importProfileGroupFromText("input", fs.readFileSync(file, "utf8")))
    .then(group => process.stdout.write(JSON.stringify(group.profiles.map(describe))));
