// Makes a Node.js process ask the guard before it looks up a name or connects, and name the files that it writes.
// NODE_OPTIONS loads it.
"use strict";

const { spawnSync } = require("child_process");
const dgram = require("dgram");
const dns = require("dns");
const fs = require("fs");
const net = require("net");
const path = require("path");

const variable = process.env.FAIRPANEL_GUARD;
const guard = JSON.parse(variable || "{}");
const permitted = new Set([JSON.stringify(["connect", "127.0.0.1", guard.proxy])]);
const written = new Set();

// Node.js cannot wait on a socket without yielding, so a short Python process asks.
function ask(...parts) {
  const question = JSON.stringify(parts);
  if (permitted.has(question)) return true;
  const words = ["-I", "-S", path.join(__dirname, "sitecustomize.py"), question];
  const env = { ...process.env, FAIRPANEL_GUARD: variable };
  const { status } = spawnSync(guard.python, words, { env, stdio: "ignore" });
  if (status === 0 || parts[0] === "found") permitted.add(question);
  return status === 0;
}

function refusal(host) {
  return Object.assign(new Error(`${host} is not in allow_hosts`), { code: "ECONNREFUSED" });
}

// Its symbols tell util.promisify how to call the original.
function wrap(owner, name, replacement) {
  const original = owner[name];
  owner[name] = function (...given) {
    return replacement.call(this, original, given);
  };
  for (const symbol of Object.getOwnPropertySymbols(original)) owner[name][symbol] = original[symbol];
}

function optionsOf(first, host) {
  if (typeof first === "object") return first;
  return Number(first) >= 0 ? { port: first, host: typeof host === "string" && host } : { path: first };
}

function connect(original, given) {
  const options = optionsOf(...given.flat());
  const host = options.path || options.host || "localhost";
  const isPermitted = options.path
    ? ask("socket", host[0] === "\0" ? `@${host.slice(1)}` : path.resolve(host), null)
    : ask("connect", host, Number(options.port));
  if (!isPermitted) {
    this.connecting = true; // What is written meanwhile waits, so the caller sees this error and no other.
    process.nextTick(() => this.destroy(refusal(host)));
    return this;
  }
  this.on("lookup", (error, address) => error || ask("found", host, [address]));
  return original.apply(this, given);
}

function lookUp(original, given) {
  const host = String(given[0] || "localhost");
  if (host === "localhost" || net.isIP(host) || ask("lookup", host, null)) return original.apply(this, given);
  const callback = given[given.length - 1];
  return typeof callback === "function" ? process.nextTick(callback, refusal(host)) : Promise.reject(refusal(host));
}

// The port is the last number of send(message, [offset, length,] port, address) and connect(port, address).
function send(original, given) {
  const place = given.map((each) => typeof each).lastIndexOf("number");
  const host = typeof given[place + 1] === "string" ? given[place + 1] : "localhost";
  const isSlice = place === 2;
  if (place >= 0 && !isSlice && !ask("connect", host, given[place])) throw refusal(host);
  return original.apply(this, given);
}

function noteWrite(given) {
  const file = typeof given === "string" ? path.resolve(given) : "";
  if (!guard.roots.some((root) => file.startsWith(root)) || written.has(file)) return;
  written.add(file);
  if (fs.existsSync(guard.writes)) fs.appendFileSync(guard.writes, `${file}\n`);
}

// For each function of fs, the file that a call writes.
const writers = {
  open: (file, flags) => typeof flags === "string" && /[wa+]/.test(flags) && file,
  writeFile: (file) => file,
  appendFile: (file) => file,
  unlink: (file) => file,
  rename: (from, to) => to,
};

if (variable) {
  for (const [name, fileOf] of Object.entries(writers)) {
    for (const [owner, own] of [[fs, name], [fs, `${name}Sync`], [fs.promises, name]]) {
      wrap(owner, own, (original, given) => {
        noteWrite(fileOf(...given));
        return original(...given);
      });
    }
  }
  wrap(net.Socket.prototype, "connect", connect);
  for (const name of ["send", "connect"]) wrap(dgram.Socket.prototype, name, send);
  for (const owner of [dns, dns.promises, dns.Resolver.prototype, dns.promises.Resolver.prototype]) {
    for (const name of Object.keys(owner)) if (/^(lookup$|resolve)/.test(name)) wrap(owner, name, lookUp);
  }
  require("module").syncBuiltinESMExports();
}
