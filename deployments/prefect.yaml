# Deployments for a team's work pool. docs/prefect.md has the steps.
#
# A deployment runs the recipe that it is named after: a shipped one, or one in the folder that the
# worker's CURATOR_RECIPES names. The code is the installed package, so there is nothing to pull.
name: curator-core

pull:
  - prefect.deployments.steps.set_working_directory:
      directory: .

deployments:
  - name: main
    entrypoint: curator_core.flows.deployed.run_recipe
    description: Word count, tokenizer fertility and the character normalizer.
    work_pool:
      name: curator
    # To run it on a schedule, one run at a time:
    # parameters: {input: /data/raw, output: /data/clean}
    # schedules: [{cron: "0 2 * * *", timezone: Europe/Berlin}]
    # concurrency_limit: {limit: 1, collision_strategy: CANCEL_NEW}

  - name: main-gpu
    entrypoint: curator_core.flows.deployed.run_recipe
    description: The main job, with the normalizer on cuDF.
    work_pool:
      name: curator
      work_queue_name: gpu

  - name: failed-shards
    entrypoint: curator_core.flows.deployed.retry_shards
    work_pool:
      name: curator
