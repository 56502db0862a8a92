// One tool call's View, as both the harness's page and the stand-alone page show it.

import type { AppBridge } from '@modelcontextprotocol/ext-apps/app-bridge'
import { messageOf } from '../../wire.ts'
import { button } from './dom.ts'
import { Frame, type Place } from './frame.ts'
import { Panel } from './panel.ts'

export type ToolResult = Parameters<AppBridge['sendToolResult']>[0]

const startPatienceMs = 10_000

/** A tool call as it stands. With neither result nor failure, it is running. */
export interface Call {
  id: string
  arguments: Record<string, unknown>
  result?: ToolResult
  /** Why there will be no result. */
  failure?: string
  /** What the model was told, to show if the View cannot be. */
  text?: string
}

/** It dispatches 'change' when its display mode, or the choice of them, has changed. */
export class View extends EventTarget {
  readonly place: Place
  readonly panel: Panel

  #call: Call
  #frame?: Frame
  /** Why text is shown in the View's place, and what the user can do about it. */
  #notice?: [message: string, remedy: string]
  /** How far the View has been told of the call. */
  #told?: { id: string; ended: boolean }
  /** A long history costs nothing until it is scrolled to. */
  readonly #sight = new IntersectionObserver((entries) => entries.some((entry) => entry.isIntersecting) && this.start())

  constructor(place: Place, call: Call, ...actions: HTMLElement[]) {
    super()
    this.place = place
    this.#call = call
    const changed = () => {
      this.#frame?.refresh()
      this.dispatchEvent(new Event('change'))
    }
    this.panel = new Panel(place.entry.title, changed, ...actions)
    this.panel.root.dataset.tool = place.entry.publicName
    this.panel.root.toggleAttribute('data-waiting', true)
    this.#sight.observe(this.panel.root)
    this.show(call)
  }

  /** A call with another id is a later one that this View carries on with. */
  show(call: Call): void {
    this.#call = call
    const state = call.failure ? 'no result' : !call.result ? 'running…' : call.result.isError ? 'failed' : ''
    this.panel.status = [this.place.entry.server, state].filter(Boolean).join(' · ')
    if (this.#notice) this.#offer(...this.#notice)
    else this.panel.tell(call.failure)
    this.#deliver()
  }

  /** Never rejects: a View that fails gives way to text. */
  async start(): Promise<void> {
    if (this.#frame) return
    this.#sight.disconnect()
    this.panel.root.removeAttribute('data-waiting')
    this.#clearNotice()
    const frame = new Frame(this.place, this.panel)
    this.#frame = frame
    const ready = () => {
      this.#told = undefined
      this.#clearNotice()
      this.#deliver()
    }
    // A slow one is left to load.
    const late = setTimeout(() => this.#offer('This App has not started.', 'Retry'), startPatienceMs)
    try {
      await frame.start(ready, () => void this.#giveWay('This App has closed.', 'Open again'))
    } catch (error) {
      if (this.#frame === frame) await this.#giveWay(`This App could not be shown. ${messageOf(error)}`, 'Retry')
    } finally {
      clearTimeout(late)
    }
  }

  async close(): Promise<void> {
    this.#sight.disconnect()
    await this.#stop()
    this.panel.root.remove()
  }

  async #stop(): Promise<void> {
    const frame = this.#frame
    this.#frame = undefined
    this.panel.allow([])
    await frame?.stop()
  }

  async #giveWay(message: string, remedy: string): Promise<void> {
    await this.#stop()
    this.#offer(message, remedy)
  }

  #offer(message: string, remedy: string): void {
    this.#notice = [message, remedy]
    const again = () => this.#stop().then(() => this.start())
    this.panel.tell(message, this.#call.text || this.#call.failure, button(remedy, again))
  }

  #clearNotice(): void {
    this.#notice = undefined
    this.panel.tell(this.#call.failure)
  }

  #deliver(): void {
    const bridge = this.#frame?.bridge
    if (!bridge) return
    const { id, arguments: input, result, failure } = this.#call
    const sent = []
    if (this.#told?.id !== id) {
      this.#told = { id, ended: false }
      sent.push(bridge.sendToolInput({ arguments: input }))
    }
    if (!this.#told.ended && (result || failure)) {
      this.#told.ended = true
      sent.push(result ? bridge.sendToolResult(result) : bridge.sendToolCancelled({ reason: failure }))
    }
    void Promise.allSettled(sent) // they fail only if the View has gone
  }
}

/** The text of a result, or of any other list of blocks. */
export function textOf(content: readonly { type: string; text?: string }[] = []): string {
  return content.flatMap(({ type, text }) => (type === 'text' ? [text] : [])).join('\n')
}
