// The harness's file system, in a scope.

import { join, posix, resolve } from 'node:path'
import { Readable } from 'node:stream'
import { pathToFileURL } from 'node:url'
import type { DescMessage } from '@bufbuild/protobuf'
import { ScopeTargetSchema } from './gen/toolkeeper/v1/plugin_wsl_pb.ts'
import {
  type FileInfo,
  FsListResultSchema,
  FsReadResultSchema,
  FsStatResultSchema,
  FsWriteResultSchema,
} from './gen/toolkeeper/v1/scope_files_pb.ts'
import { CodedError } from './wire.ts'
import { type FileFacts, type Files, type FileTarget, harnessPackage, type Policy } from './wsl-harness.ts'
import type { Overlay } from './wsl-overlay.ts'
import type { Call, Caller, Scopes } from './wsl-scopes.ts'

/** A target keeps this through a copy, and leaves it out of its JSON. */
const placed = Symbol('place')

interface Place {
  caller: Caller
  scope: string
  path: string
  /** What resolving found there, until the event loop next turns. It spares the stat that a read makes at once. */
  justSeen?: FileInfo
}

type Target = FileTarget & { [placed]?: Place }

const types: Record<string, string> = { file: 'file', folder: 'directory', link: 'symlink' }

export function files(scopes: Scopes): Overlay<Files> {
  /** The harness's tools add their advice only to errors of its own class. */
  async function ask<Reply extends DescMessage>(caller: Caller, call: Call, reply: Reply, signal?: AbortSignal) {
    try {
      return await scopes.call(caller, call, reply, signal)
    } catch (error) {
      if (!(error instanceof CodedError && error.code.startsWith('FS_'))) throw error
      const module = await harnessPackage('dsh-fs').catch(() => {})
      const { FsError } = (module ?? {}) as { FsError?: new (message: string, code: string) => Error }
      throw FsError ? new FsError(error.message, error.code) : error
    }
  }

  /** A tool's paths are the scope's. Any other caller's are the host's, and it must get those back. */
  function route(path: string, cwd?: string): { caller: Caller; path: string; cwd?: string; shown?: string } | undefined {
    const tool = scopes.ofTool()
    if (tool) {
      return scopes.isSpilled(path) ? undefined : { caller: tool, path, cwd: cwd === tool.agent.session.header.cwd ? '' : cwd }
    }
    const shown = resolve(cwd ?? '', path)
    const caller = scopes.ofPath(shown)
    return caller && ('agent' in caller || scopes.offer.routesFiles) ? { caller, path: '', cwd: shown, shown } : undefined
  }

  function onTarget<Args extends unknown[], Result>(method: (place: Place, ...args: Args) => Result) {
    return (target: Target, ...args: Args) => target[placed] && method(target[placed], ...args)
  }

  function change(place: Place, request: Call['request'], signal?: AbortSignal, policy?: Policy) {
    delete place.justSeen
    return ask(place.caller, { request, mode: policy?.mode }, FsWriteResultSchema, signal)
  }

  async function readText({ caller, path }: Place, signal?: AbortSignal): Promise<string> {
    return (await ask(caller, { request: { case: 'read', value: { path } } }, FsReadResultSchema, signal)).text
  }

  return {
    resolve(path, { cwd, signal } = {}) {
      const to = route(path, cwd)
      return (
        to &&
        ask(to.caller, { cwd: to.cwd, request: { case: 'resolve', value: to.path } }, ScopeTargetSchema, signal).then((found) => {
          const place: Place = { caller: to.caller, scope: found.scope, path: found.realPath, justSeen: found.info }
          setImmediate(() => delete place.justSeen)
          return targetOf(place, to.shown ?? found.path)
        })
      )
    },
    lstat(path, { cwd } = {}, signal = undefined) {
      const to = route(path, cwd)
      if (!to) return undefined
      const request = { case: 'stat', value: { path: to.path, noFollow: true } } as const
      return ask(to.caller, { cwd: to.cwd, request }, FsStatResultSchema, signal).then(({ info }) => info && factsOf(info))
    },
    processPath: onTarget(({ path }) => path),
    fileUrl: onTarget(({ path }) => pathToFileURL(path, { windows: false }).href),
    contains(parent: Target, child: Target) {
      if (!parent[placed] && !child[placed]) return undefined
      return `${child.targetKey}/`.startsWith(parent.targetKey.replace(/\/?$/, '/'))
    },
    stat: onTarget(async ({ caller, path, justSeen }, signal?: AbortSignal) => {
      if (justSeen) return factsOf(justSeen)
      const { info } = await ask(caller, { request: { case: 'stat', value: { path } } }, FsStatResultSchema, signal)
      return info && factsOf(info)
    }),
    readText: onTarget(readText),
    streamText: onTarget(async (place, signal?: AbortSignal) => Readable.from([await readText(place, signal)])),
    readBytes: onTarget(async ({ caller, path }, signal: AbortSignal | undefined, maxBytes: number) => {
      const value = { path, raw: true, maxBytes: BigInt(Math.max(maxBytes, 1)) }
      return (await ask(caller, { request: { case: 'read', value } }, FsReadResultSchema, signal)).data
    }),
    listDir(target: Target, signal) {
      const place = target[placed]
      if (!place) return undefined
      const child = target.displayPath.startsWith('/') ? posix.join : join
      return ask(place.caller, { request: { case: 'list', value: { path: place.path } } }, FsListResultSchema, signal).then(
        ({ entries }) =>
          entries.map((entry) => ({
            ...factsOf(entry.type === 'link' ? { ...entry, type: 'other' } : entry),
            name: entry.path,
            target: targetOf(
              { caller: place.caller, scope: place.scope, path: posix.join(place.path, entry.path) },
              child(target.displayPath, entry.path),
            ),
          })),
      )
    },
    writeText: onTarget(async (place, content, expected, signal, policy) => {
      const guard = { ifVersion: expected?.version, ifAbsent: expected?.kind === 'createIfAbsent' }
      const value = { path: place.path, content, wantTexts: true, ...guard }
      const written = await change(place, { case: 'write', value }, signal, policy)
      // The field is inherited, and empty, where the old text was not kept.
      const before = Object.hasOwn(written, 'before') ? withLineFeeds(written.before) : null
      return { operation: written.created ? 'create' : 'update', version: written.version, before, after: withLineFeeds(content) }
    }),
    editText: onTarget(async (place, { oldString, newString, replaceAll }, expected, signal, policy) => {
      const edit = { oldText: oldString, newText: newString, replaceAll }
      const value = { path: place.path, ...edit, ifVersion: expected?.version, wantTexts: true }
      const { version, before, after } = await change(place, { case: 'edit', value }, signal, policy)
      return { version, before: withLineFeeds(before), after: withLineFeeds(after) }
    }),
  }
}

function targetOf(place: Place, displayPath: string): Target {
  return { targetKey: `${place.scope}:${place.path}`, displayPath, [placed]: place }
}

function factsOf({ version, type, size }: FileInfo): FileFacts {
  return { version, type: types[type] ?? 'other', size: Number(size) }
}

function withLineFeeds(text: string): string {
  return text.replaceAll('\r\n', '\n')
}
