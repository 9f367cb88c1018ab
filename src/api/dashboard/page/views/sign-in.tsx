import type { VNode } from 'preact';
import { Button, Field, textIn } from '../parts/controls.tsx';
import { Brand } from '../parts/icon.tsx';
import { Heading, Notice } from '../parts/layout.tsx';
import { Command } from '../parts/text.tsx';
import { signIn, type Setback } from '../session.ts';

function submit(event: Event): void {
  event.preventDefault();
  void signIn(textIn(event.target as HTMLFormElement, 'token') ?? '');
}

const SETBACKS: Record<Setback, [what: string, more: string]> = {
  refused: [
    'That token is wrong, or has expired.',
    'A link works once. A sign-in lasts until you sign out or the node restarts, and 12 hours at most.',
  ],
  unanswered: ['The node did not answer.', 'Check that it is running, and open the link again.'],
};

export function SignIn({ isOpening, setback }: { isOpening?: boolean; setback?: Setback }): VNode {
  return (
    <main class="sign-in">
      <Brand />
      <form class="card form" onSubmit={submit}>
        <Heading title={isOpening ? 'Signing in' : 'Sign in'} />
        {setback && (
          <Notice tone="warn" icon="warning" role="alert">
            <strong>{SETBACKS[setback][0]}</strong> {SETBACKS[setback][1]}
          </Notice>
        )}
        <p>Run this on the node’s machine, and open the link that it prints.</p>
        <Command text="quorate dashboard" />
        <Field
          name="token"
          label="Or paste a token or link"
          isSecret
          required
          hint="It is kept in this tab, until you close it or sign out."
        />
        <Button isPrimary>Sign in</Button>
      </form>
    </main>
  );
}
