
# Keeps the review as one comment. Any branch can read this token, so it must have the role Reporter, which cannot push.
comment:
  extends: .pfgitops
  needs: [review]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $PFGITOPS_REVIEW_TOKEN
      when: always # after a failure too, so that no earlier review stays
  interruptible: true
  timeout: 10 minutes
  script:
    - PFGITOPS_FORGE_TOKEN=$PFGITOPS_REVIEW_TOKEN pfgitops forge comment review.md

# What a schedule sets, or a person under Build > Pipelines > New pipeline.
variables:
  PFGITOPS_JOB:
    description: What to run.
    value: apply
    options: [apply, refresh, drift, renew]
  GUARD_FLAGS:
    description: >-
      The guards to pass, separated by spaces: --adopt, --allow-deletes, --overwrite-drift, --allow-older, --allow-pending
      or --allow-exposure.
    value: ""
  TAKE_OVER:
    description: Another owner, all of whose entries to take.
    value: ""

# The jobs that reach the cluster or the firewall. A resource group starts its jobs in no fixed order, and an old job can
# be run again, so each works on the head of main.
.site:
  extends: .pfgitops
  tags: [pfgitops]
  interruptible: false
  needs: []
  before_script:
    - |
      if [ "$CI_COMMIT_REF_PROTECTED" != true ]; then
        echo "The branch main is not protected. Protect it, and the variables and the runner too, as README.md says." >&2
        exit 1
      fi
    - git fetch --quiet origin refs/heads/main
    - git checkout --quiet --detach FETCH_HEAD
    - !reference [.pfgitops, before_script]

# Keeps one merge request with what has changed in the cluster, and merges a routine one if that is switched on.
refresh:
  extends: .site
  rules:
    - if: $CI_COMMIT_BRANCH == "main" && $PFGITOPS_JOB == "refresh"
  environment: {name: cluster, action: prepare}
  resource_group: refresh
  timeout: 15 minutes
  script:
    - bash .gitlab/pfgitops/job.sh refresh

plan:
  extends: .site
  rules:
    - if: $CI_COMMIT_BRANCH == "main" && $PFGITOPS_JOB == "apply" && $CI_PIPELINE_SOURCE != "schedule"
  environment: {name: firewall-plan, action: prepare}
  resource_group: firewall
  timeout: 30 minutes
  script:
    - bash .gitlab/pfgitops/job.sh plan
  artifacts:
    paths: [plan.txt, digest.txt]

# Applies that plan and no other, once a person who may merge to main starts it.
apply:
  extends: .site
  needs: [plan]
  rules:
    - if: $CI_COMMIT_BRANCH != "main" || $PFGITOPS_JOB != "apply" || $CI_PIPELINE_SOURCE == "schedule"
      when: never
    - if: $PFGITOPS_AUTO_APPLY == "true"
    - when: manual
      allow_failure: false # or a failed apply would leave the pipeline green
  environment: firewall
  resource_group: firewall
  script:
    - bash .gitlab/pfgitops/job.sh apply

# Fails when the firewall differs from main or breaches an assertion.
drift:
  extends: .site
  rules:
    - if: $CI_COMMIT_BRANCH == "main" && $PFGITOPS_JOB == "drift"
  environment: {name: firewall-plan, action: prepare}
  resource_group: firewall
  timeout: 30 minutes
  script:
    - bash .gitlab/pfgitops/job.sh drift

renew:
  extends: .site
  rules:
    - if: $CI_COMMIT_BRANCH == "main" && $PFGITOPS_JOB == "renew"
  environment: {name: firewall-plan, action: prepare} # nobody approves a renewal
  resource_group: firewall
  script:
    - bash .gitlab/pfgitops/job.sh renew
