// A page's connection to the binary, which pushes the catalog and answers Views' requests.

import { create, type DescMessage, type MessageShape } from '@bufbuild/protobuf'
import { type Any, anyUnpack } from '@bufbuild/protobuf/wkt'
import { AppCatalogSchema, type AppEntry } from '../../gen/toolkeeper/v1/plugin_apps_pb.ts'
import { DoneSchema } from '../../gen/toolkeeper/v1/plugin_pb.ts'
import { messageOf, pack, Wire } from '../../wire.ts'

const firstDelayMs = 100
const longestDelayMs = 15_000
/** How long a call waits for a connection. */
const patienceMs = 30_000

/** It dispatches 'change' when the catalog or the failure has changed. */
export class Link extends EventTarget {
  /** The last one. It stands while the binary is down, so that Views stay. */
  catalog = create(AppCatalogSchema)
  /** Why there is no connection; empty while there is one. */
  failure = 'Connecting…'
  #wire?: Wire

  entry(publicName: string): AppEntry | undefined {
    return this.catalog.entries.find((entry) => entry.publicName === publicName)
  }

  /** Stays connected until stop, to the socket whose address locate gives. It never rejects. */
  async run(locate: () => Promise<string>, stop: AbortSignal): Promise<void> {
    for (let delay = firstDelayMs; !stop.aborted; delay = Math.min(2 * delay, longestDelayMs)) {
      try {
        this.#wire = await connect(await locate(), async (body) => this.#hear(body))
        const hangUp = () => this.#wire?.close('')
        if (stop.aborted) hangUp()
        stop.addEventListener('abort', hangUp)
        await this.#wire.closed
        stop.removeEventListener('abort', hangUp)
        if (!this.failure) delay = firstDelayMs
        this.failure = 'The connection to toolkeeper was lost.'
      } catch (error) {
        this.failure = messageOf(error)
      }
      this.dispatchEvent(new Event('change'))
      await new Promise((resolve) => setTimeout(resolve, delay))
    }
  }

  async call<Reply extends DescMessage>(body: Any, reply: Reply, signal: AbortSignal): Promise<MessageShape<Reply>> {
    const deadline = performance.now() + patienceMs
    while (!this.#wire?.open) {
      signal.throwIfAborted()
      if (performance.now() > deadline) throw new Error(this.failure)
      await new Promise((resolve) => this.addEventListener('change', resolve, { once: true }))
    }
    return this.#wire.call(body, reply, { signal })
  }

  #hear(body: Any): Any {
    this.catalog = anyUnpack(body, AppCatalogSchema) ?? this.catalog
    this.failure = ''
    this.dispatchEvent(new Event('change'))
    return pack(DoneSchema, {})
  }
}

async function connect(url: string, serve: (body: Any) => Promise<Any>): Promise<Wire> {
  const socket = new WebSocket(url)
  socket.binaryType = 'arraybuffer'
  const input = new ReadableStream<Uint8Array>({
    start(stream) {
      socket.onmessage = ({ data }) => stream.enqueue(new Uint8Array(data))
      socket.onclose = () => stream.close()
    },
  })
  await new Promise((resolve, reject) => {
    socket.onopen = resolve
    socket.onerror = () => reject(new Error(`Cannot reach toolkeeper at ${new URL(url).host}.`))
  })
  const output = {
    write: (bytes: Uint8Array) => socket.send(bytes as Uint8Array<ArrayBuffer>),
    end: socket.close.bind(socket, 1000),
    on: socket.addEventListener.bind(socket),
  }
  return new Wire(chunks(input), output, serve)
}

async function* chunks(stream: ReadableStream<Uint8Array>): AsyncGenerator<Uint8Array> {
  const reader = stream.getReader()
  for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value
}
