securitySchemes:
  header: {type: apiKey, in: header, name: X-Auth-Token}
  cookie: {type: apiKey, in: cookie, name: session_id}
schemas:
  Anything: {}
  Error:
    type: object
    required: [status, return]
    properties:
      status: {type: integer}
      return: {type: string}
      refusal: {type: string, enum: [unauthenticated, forbidden, throttled]}
  Login:
    type: object
    required: [username, password, eauth]
    properties:
      username: {type: string}
      password: {type: string, format: password}
      eauth: {type: string, description: A key of external_auth}
      token_expire: {type: integer, description: "Seconds, if token_expire_user_override allows it"}
  Credentials:
    anyOf:
      - $ref: '#/components/schemas/Login'
      - {type: object, required: [token], properties: {token: {type: string}}}
  Job:
    type: object
    required: [fun]
    properties:
      fun: &names
        oneOf: [{type: string}, {type: array, items: {type: string}}]
      arg: {type: array, items: {}}
      kwarg: {type: object}
      tgt: *names
      tgt_type: {type: string, default: glob}
      timeout: {type: number}
      full_return: {type: boolean}
      ret: {type: string}
      metadata: {}
      batch: {type: string, default: 10%, description: For local_batch}
      subset: {type: integer, default: 3, description: For local_subset}
  Chunk:
    description: For a runner or a wheel function, any further key is a keyword argument.
    allOf:
      - $ref: '#/components/schemas/Job'
      - type: object
        required: [client]
        properties:
          client:
            type: string
            enum: [local, local_async, local_batch, local_subset, runner, runner_async, ssh, wheel, wheel_async]
  Lowstate:
    oneOf:
      - $ref: '#/components/schemas/Chunk'
      - {type: array, items: {$ref: '#/components/schemas/Chunk'}}
  SignedChunk:
    allOf: [{$ref: '#/components/schemas/Chunk'}, {$ref: '#/components/schemas/Credentials'}]
  SignedLowstate:
    oneOf:
      - $ref: '#/components/schemas/SignedChunk'
      - {type: array, items: {$ref: '#/components/schemas/SignedChunk'}}
  NewKey:
    allOf:
      - $ref: '#/components/schemas/Credentials'
      - type: object
        required: [mid]
        properties:
          mid: {type: string}
          keysize: {type: integer, default: 2048}
          force: {type: boolean, default: false}
