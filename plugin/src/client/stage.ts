// The Views of the harness's page. They live outside React, which drops a tool's
// row whenever the user turns to another tab or session: a View waits out of
// sight for its row to return, with all that it has not saved.

import { element } from './views/dom.ts'
import type { Place } from './views/frame.ts'
import { type Call, View } from './views/view.ts'

/** More Views than this without a row are torn down, the one that has waited longest first. */
const maxParked = 8

/** A row of the chat that wants to show a View. */
export interface Seat {
  element: HTMLElement
  place: Place
  call: Call
  /** When the call was made or ended. */
  time: number
  /** Names the document that the call worked on. Calls that name the same one share a View. */
  project?: string
}

interface Tenant {
  view: View
  /** The rows that it may be shown in. The latest has it. */
  seats: Set<Seat>
  /** The last that had it. */
  latest: Seat
  project?: string
}

/** It dispatches 'change' when its Views, or their modes, have changed. */
export class Stage extends EventTarget {
  readonly #parking = element('div', { className: 'tk-parked' })
  /** In the order in which they were last seated. */
  #tenants: Tenant[] = []
  /** Grows with each change. */
  revision = 0

  constructor() {
    super()
    document.body.append(this.#parking)
  }

  /** The newest is last. */
  viewsOf(sessionId: string): View[] {
    return this.#tenants
      .filter(({ view }) => view.place.sessionId === sessionId)
      .sort((a, b) => a.latest.time - b.latest.time)
      .map(({ view }) => view)
  }

  /** Returns the function that gives the seat up, which must be called while its element is still on the page. */
  take(seat: Seat): () => void {
    const tenant = this.#tenantFor(seat)
    tenant.seats.add(seat)
    this.#settle(tenant)
    return () => {
      tenant.seats.delete(seat)
      // A row whose call has ended takes its seat again at once, and one that has gone leaves its View parked.
      if (seat.element.contains(tenant.view.panel.root) && !move(tenant.view, this.#parking)) this.#evict(tenant)
      queueMicrotask(() => this.#tenants.includes(tenant) && this.#settle(tenant))
    }
  }

  close(): void {
    void Promise.all(this.#tenants.splice(0).map(({ view }) => view.close())).then(() => this.#parking.remove())
  }

  #tenantFor(seat: Seat): Tenant {
    const { sessionId, entry } = seat.place
    const ours = this.#tenants.filter(
      ({ view }) => view.place.sessionId === sessionId && view.place.entry.server === entry.server,
    )
    const own = ours.find(({ latest }) => latest.call.id === seat.call.id)
    const shared = ours.find(({ project }) => project !== undefined && project === seat.project)
    if (shared && own && own !== shared) this.#evict(own)
    const tenant = shared ?? own ?? this.#admit(seat)
    tenant.project = seat.project
    return tenant
  }

  #admit(seat: Seat): Tenant {
    const tenant = { view: new View(seat.place, seat.call), seats: new Set<Seat>(), latest: seat }
    tenant.view.addEventListener('change', () => this.#changed())
    this.#tenants.push(tenant)
    return tenant
  }

  #settle(tenant: Tenant): void {
    const { view, seats } = tenant
    const seat = [...seats].sort((a, b) => a.time - b.time).at(-1)
    if (!seat) {
      view.panel.dismiss()
      for (const old of this.#tenants.filter((other) => other.seats.size === 0).slice(0, -maxParked)) this.#evict(old)
    } else {
      for (const other of seats) other.element.toggleAttribute('data-continued', other !== seat)
      if (view.panel.root.parentElement !== seat.element && !move(view, seat.element)) {
        seat.element.append(view.panel.root)
      }
      // Older history may be loaded later, and must not take the View back in time.
      if (seat.time >= tenant.latest.time) {
        tenant.latest = seat
        view.show(seat.call)
      }
      this.#tenants = [...this.#tenants.filter((other) => other !== tenant), tenant]
    }
    this.#changed()
  }

  #evict(tenant: Tenant): void {
    this.#tenants = this.#tenants.filter((other) => other !== tenant)
    void tenant.view.close()
    this.#changed()
  }

  #changed(): void {
    this.revision++
    this.dispatchEvent(new Event('change'))
  }
}

/** Moves a View without reloading it, and says whether that was possible. */
function move({ panel }: View, to: HTMLElement): boolean {
  if (!to.moveBefore || !panel.root.isConnected || !to.isConnected) return false
  panel.root.parentElement?.style.removeProperty('min-height')
  to.moveBefore(panel.root, null)
  return true
}
