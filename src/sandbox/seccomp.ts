// The shell runs as the same user as the CLI. These calls would let it take over the CLI's memory or its pipe to the
// host (see test/system/sandbox.test.ts), reach keyrings, which no namespace divides, or use the kernel's riskiest interfaces.
const DENIED = {
  ptrace: { x64: 101, arm64: 117 },
  process_vm_readv: { x64: 310, arm64: 270 },
  process_vm_writev: { x64: 311, arm64: 271 },
  pidfd_getfd: { x64: 438, arm64: 438 },
  add_key: { x64: 248, arm64: 217 },
  request_key: { x64: 249, arm64: 218 },
  keyctl: { x64: 250, arm64: 219 },
  bpf: { x64: 321, arm64: 280 },
  perf_event_open: { x64: 298, arm64: 241 },
  userfaultfd: { x64: 323, arm64: 282 },
  io_uring_setup: { x64: 425, arm64: 425 },
};

const AUDIT_ARCH = { x64: 0xc000003e, arm64: 0xc00000b7 };
/** From here up, numbers belong to the x32 interface, which has the same calls under other numbers. */
const X32 = 0x40000000;
const [LOAD, IF_EQUAL, IF_AT_LEAST, RETURN] = [0x20, 0x15, 0x35, 0x06];
const [NUMBER_OFFSET, ARCH_OFFSET] = [0, 4];
const [ALLOW, EPERM] = [0x7fff0000, 0x00050001];

/** A classic BPF program for bubblewrap's `--seccomp`. Calls through another architecture's interface all fail. */
export function seccompFilter(arch: string): Buffer {
  if (arch !== "x64" && arch !== "arm64") throw new Error(`The sandbox runs on x64 and arm64, and this is ${arch}.`);
  const numbers = Object.values(DENIED).map((call) => call[arch]);
  const program: [code: number, ifTrue: number, ifFalse: number, value: number][] = [
    [LOAD, 0, 0, ARCH_OFFSET],
    [IF_EQUAL, 0, numbers.length + 3, AUDIT_ARCH[arch]],
    [LOAD, 0, 0, NUMBER_OFFSET],
    [IF_AT_LEAST, numbers.length + 1, 0, X32],
  ];
  for (const [index, number] of numbers.entries()) program.push([IF_EQUAL, numbers.length - index, 0, number]);
  program.push([RETURN, 0, 0, ALLOW], [RETURN, 0, 0, EPERM]);

  const bytes = Buffer.alloc(program.length * 8);
  for (const [index, [code, ifTrue, ifFalse, value]] of program.entries()) {
    bytes.set([code, 0, ifTrue, ifFalse], index * 8);
    bytes.writeUInt32LE(value, index * 8 + 4);
  }
  return bytes;
}
