// The parts of the harness's page that the browser half uses, as 0.1.0-rc.8 declares them.

export type Dispose = () => unknown

export interface Services {
  connection: {
    rpc: {
      call(
        channel: string,
        endpoint: string,
        payload: unknown,
        signal?: AbortSignal,
      ): Promise<{ ok: true; value: unknown } | { ok: false; error: { message: string } }>
    }
  }
  slots: {
    /** Runs fill whenever the slot exists. */
    inject(slot: string, fill: () => Dispose): Dispose
    register<Props>(
      entry: { name: string; key?: string; id?: string; order?: number },
      component: (props: Props) => unknown,
    ): Dispose
  }
}

/** A Cordis context in which the services Needs are injected, besides those that index.ts asks for. */
export type Context<Needs extends keyof Services = never> = Pick<Services, Needs | 'connection' | 'slots'> & {
  get<Name extends keyof Services>(name: Name): Services[Name] | undefined
  inject<More extends keyof Services>(names: More[], apply: (ctx: Context<More>) => void): unknown
  effect(setUp: () => Dispose): Dispose
}
