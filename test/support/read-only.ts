import { onTestFinished } from 'vitest';
import { system } from '../faults/rig/machine.ts';

/** It needs root. Returns the function that makes the folder writable again. */
export async function makeReadOnly(folder: string) {
  await system('mount', '--bind', '-o', 'ro', folder, folder);
  let undoing: Promise<unknown> | undefined;
  const undo = () => (undoing ??= system('umount', '--lazy', folder));
  onTestFinished(() => undo().then(() => {}));
  return undo;
}
