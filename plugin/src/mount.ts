// What the rows share: one process, and all that is registered on its behalf.

import { mountApps } from './apps.ts'
import type { Binary } from './binary.ts'
import { follow } from './follow.ts'
import { CommandRequestSchema, WordsSchema } from './gen/toolkeeper/v1/plugin_pb.ts'
import type { Context, Dispose } from './harness.ts'
import { relayHooks } from './hooks.ts'
import { mountIde } from './ide.ts'
import { relayPages } from './pages.ts'
import { toolRegistrar } from './tools.ts'
import { messageOf, pack } from './wire.ts'
import { mountWsl } from './wsl.ts'

/** Among the harness's own guidance on tools. */
const promptOrder = 120

export function mount(ctx: Context<'tools' | 'subprocess'>, binary: Binary): void {
  let refusals: string[] = []
  const problems = () => [binary.problems, ...refusals].filter(Boolean).join('\n')
  const register = toolRegistrar(ctx, binary)
  follow(ctx, binary, ({ tools }) => {
    refusals = register(tools)
  })
  relayHooks(ctx, binary, problems)
  for (const feature of [mountIde, mountApps, mountWsl]) feature(ctx, binary)
  printProblems(ctx, binary, problems)
  ctx.inject(['systemPrompt'], (scope) => addPrompt(scope, binary))
  ctx.inject(['connection'], (scope) => relayPages(scope, binary))
  ctx.inject(['commands'], (scope) => addCommand(scope, binary, () => refusals))

  ctx.effect(() => {
    const stop = new AbortController()
    const stopped = binary.run(ctx.subprocess, stop.signal)
    return () => {
      stop.abort()
      return stopped
    }
  })
}

/** The harness's own logger prints nothing, so this goes to its terminal directly. */
function printProblems(ctx: Context, binary: Binary, problems: () => string): void {
  let printed = ''
  const print = () => {
    const now = problems()
    if (now && now !== printed) console.error(`dsh-toolkeeper: ${now}`)
    printed = now
  }
  ctx.effect(() => {
    binary.events.on('change', print)
    return () => binary.events.off('change', print)
  })
}

function addPrompt(ctx: Context<'systemPrompt'>, binary: Binary): void {
  // A section is a template, and a variable's value is not.
  ctx.systemPrompt.variable('toolkeeper', () => binary.announcement.prompt)
  let remove: Dispose | undefined
  follow(ctx, binary, ({ prompt }) => {
    remove?.()
    remove = prompt ? ctx.systemPrompt.section({ name: 'toolkeeper', order: promptOrder, text: '{{toolkeeper}}' }) : undefined
  })
}

function addCommand(ctx: Context<'commands'>, binary: Binary, refusals: () => string[]): void {
  ctx.commands.register({
    name: 'toolkeeper',
    description: 'Show the language servers and their logs, or restart one',
    input: { hint: '[logs [CHILD] | restart CHILD]' },
    async handler({ rawInput, signal }) {
      binary.retry()
      try {
        const { text } = await binary.call(pack(CommandRequestSchema, { input: rawInput }), WordsSchema, { signal })
        return { kind: 'success', text: [...refusals(), text].join('\n') }
      } catch (error) {
        return { kind: 'error', text: messageOf(error) }
      }
    },
  })
}
