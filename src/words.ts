/** Numbers as people read them. */
export function size(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return power === 0 ? `${bytes} B` : `${(bytes / 1024 ** power).toFixed(1)} ${'KMGT'[power - 1]}iB`;
}

const GROUPS = /\B(?=(\d{3})+$)/g;

/** `toLocaleString` would load the locale data, which takes a quick command a tenth of its time. */
export function grouped(count: number): string {
  return String(count).replace(GROUPS, ',');
}

export function counted(count: number, noun: string, plural: string = `${noun}s`): string {
  return `${grouped(count)} ${count === 1 ? noun : plural}`;
}

export const OBSTACLES_IN_WORDS = {
  storage: 'cannot write to its volume',
  'not-member': 'removed from the network',
  journal: 'no peer keeps its journals',
};

/** One sentence, or none if no peer had damage. */
export function peerDamageInWords(names: string[]): string[] {
  if (names.length === 0) return [];
  return [
    `It found damage at ${names.join(', ')}, which ${names.length > 1 ? 'repair their own copies' : 'repairs its own copy'}.`,
  ];
}

export function triggerInWords(trigger: {
  by: string;
  person?: string;
  reason: string;
  licence: string;
}): string {
  const { by, person, reason, licence } = trigger;
  return `Opened to the public by ${person ? `${person}, with ` : ''}the token ${by}, under ${licence} because: ${reason}`;
}

export function collapseInWords({ kind, count }: { kind: 'deletions' | 'copies'; count: number }): string {
  return kind === 'deletions'
    ? `The source has dropped ${counted(count, 'resource')}, and most of the AU would be gone`
    : `The source gives one page, or nearly, in place of ${counted(count, 'different resource')}`;
}
