/** Accepting a change that was held back. It changes most of what readers get, so it asks first. */
import type { VNode } from 'preact';
import { useRef } from 'preact/hooks';
import type { Work } from '../hooks.ts';
import { Button } from '../parts/controls.tsx';
import { pathOf } from '../router.ts';

export function Accept({ au, work, isOff }: { au: string; work: Work; isOff: boolean }): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const submit = (event: Event): void => {
    event.preventDefault();
    dialog.current!.close();
    work.start(`${pathOf('aus', au)}/syncs`, { accept: true });
  };
  return (
    <>
      <Button isOff={isOff} onPress={() => dialog.current!.showModal()}>
        Accept the change…
      </Button>
      <dialog ref={dialog} aria-labelledby="accept-title">
        <form onSubmit={submit}>
          <h2 id="accept-title">Serve what the source now gives?</h2>
          <p>
            The node syncs, and applies the change that it held back. Earlier versions stay in the AU’s
            history. Your token’s name is recorded.
          </p>
          <div class="actions">
            <Button onPress={() => dialog.current!.close()}>Cancel</Button>
            <Button isPrimary>Accept and sync</Button>
          </div>
        </form>
      </dialog>
    </>
  );
}
