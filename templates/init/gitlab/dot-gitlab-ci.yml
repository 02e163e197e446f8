default:
  image: python:3.13 # has git and bash; a shell runner ignores it

.pfgitops:
  variables:
    GIT_DEPTH: "0" # the base, and the earlier commits that a change might undo
  before_script:
    - bash .gitlab/pfgitops/install.sh
    - export PATH="$PWD/.pfgitops/venv/bin:$PATH"

# Says what a merge request would change. It runs the request's files, so it gets no secrets and no runner of yours.
review:
  extends: .pfgitops
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  interruptible: true
  timeout: 10 minutes
  script:
    - |
      echo '**The latest commit has no review, because its check failed.** Read the log of the review job.' \
        'If the fragments are out of date, run `pfgitops render` and commit them.' >review.md
      pfgitops render --check --keep-going
      # A merged results pipeline runs on a merge with the target's head, any other on the request's own head.
      base=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}
      status=0
      review=$(pfgitops diff "$base" HEAD --format markdown) || status=$?
      if [ -n "$review" ]; then printf '%s\n' "$review" | tee review.md; fi
      exit "$status" # 4 if the change breaches an assertion
  artifacts:
    when: always
    expose_as: Review
    paths: [review.md]
