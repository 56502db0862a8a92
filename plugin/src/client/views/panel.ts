// The host's chrome around a View. It leaves the flow of the page by way of the
// browser's top layer, so that its frame is never moved, which would reload it.

import type { McpUiDisplayMode as Mode } from '@modelcontextprotocol/ext-apps/app-bridge'
import { button, element } from './dom.ts'

export const modes: Mode[] = ['inline', 'fullscreen', 'pip']
const labels: Record<Mode, string> = { inline: 'Back to page', fullscreen: 'Fullscreen', pip: 'Picture in picture' }
export const heights = { least: 120, most: 800 }
/** A click that was meant for the View must not land on a question that has just appeared. */
const armMs = 500

export interface Question {
  title: string
  detail: string
  accept: string
}

export class Panel {
  readonly root = element('section', { className: 'tk-view' })
  mode: Mode = 'inline'
  /** Whether it has been put back in the page, other than at its own wish. */
  dismissed = false

  readonly #status = element('span')
  readonly #buttons: Map<Mode, HTMLButtonElement>
  readonly #note = element('div', { className: 'tk-note', role: 'status', hidden: true })
  #allowed: Mode[] = []
  #asking = false
  readonly #changed: () => void

  constructor(title: string, changed: () => void, ...actions: HTMLElement[]) {
    this.#changed = changed
    this.#buttons = new Map(
      modes.map((mode) => [mode, button(labels[mode], () => (mode === 'inline' ? this.dismiss() : this.setMode(mode)))]),
    )
    this.root.ariaLabel = title
    this.root.append(
      element('header', {}, element('b', {}, title), this.#status, ...this.#buttons.values(), ...actions),
      this.#note,
    )
    this.root.addEventListener('keydown', ({ key }) => key === 'Escape' && this.dismiss())
    this.#draw()
  }

  set status(text: string) {
    this.#status.textContent = text
  }

  allows(mode: Mode): boolean {
    return mode === 'inline' || this.#allowed.includes(mode)
  }

  allow(allowed: Mode[]): void {
    this.#allowed = allowed
    if (!this.allows(this.mode)) this.setMode('inline')
    this.#draw()
    this.#changed()
  }

  setMode(mode: Mode): void {
    if (mode === this.mode || !this.allows(mode) || (mode !== 'inline' && !this.root.isConnected)) return
    // Its place keeps its height, so that the page behind it does not move.
    const seat = this.root.parentElement
    if (seat && this.mode === 'inline') seat.style.minHeight = `${seat.offsetHeight}px`
    if (seat && mode === 'inline') seat.style.minHeight = ''
    this.mode = mode
    this.root.popover = mode === 'inline' ? null : 'manual'
    this.#draw()
    if (mode !== 'inline') this.root.togglePopover(true)
    if (mode === 'fullscreen') this.#buttons.get('inline')?.focus()
    this.#changed()
  }

  dismiss(): void {
    this.dismissed ||= this.mode !== 'inline'
    this.setMode('inline')
  }

  setHeight(height: number): void {
    this.root.style.setProperty('--tk-height', `${Math.min(Math.max(Math.ceil(height), heights.least), heights.most)}px`)
  }

  /** Shows text above the View or in its place. With no message, it clears it. */
  tell(message = '', detail = '', ...actions: HTMLElement[]): void {
    this.#note.hidden = !message
    this.#note.replaceChildren(element('p', {}, message), element('pre', { hidden: !detail }, detail), ...actions)
  }

  /** Resolves with the user's answer. While one question is open, any other is refused. */
  async ask({ title, detail, accept }: Question, signal: AbortSignal): Promise<boolean> {
    if (this.#asking || signal.aborted) return false
    this.#asking = true
    const { promise, resolve } = Promise.withResolvers<boolean>()
    const yes = Object.assign(
      button(accept, () => resolve(true)),
      { disabled: true },
    )
    setTimeout(() => Object.assign(yes, { disabled: false }), armMs)
    const question = element(
      'div',
      { className: 'tk-note', role: 'alertdialog', ariaLabel: title },
      element('p', {}, title),
      element('pre', {}, detail),
      yes,
      button('Cancel', () => resolve(false)),
    )
    signal.addEventListener('abort', () => resolve(false))
    this.#note.before(question)
    if (this.root.contains(document.activeElement)) question.scrollIntoView({ block: 'nearest' })
    const answer = await promise
    question.remove()
    this.#asking = false
    return answer
  }

  #draw(): void {
    this.root.dataset.mode = this.mode
    for (const [mode, control] of this.#buttons) control.hidden = mode === this.mode || !this.allows(mode)
  }
}
