-- A record of containers with known contents, for the browser. Each line of input adds 1,000
-- members, whose keys precede those that it has.
module Main (main) where

import Control.Exception (evaluate)
import Control.Monad
import Data.IORef
import qualified Data.Map.Strict as Map
import Foreign.StablePtr
import GHC.Exts (lazy)
import System.IO
import System.Mem (performGC)

data Member = Member {name :: String, age :: !Int, badge :: !Badge}

newtype Level = Level Int

data Badge = Badge {level :: !Level, motto :: String}

data Club = Club
  { members :: IORef (Map.Map Int Member),
    visits :: [Int],
    founder :: Member,
    banner :: String
  }

-- Without `lazy`, GHC passes the fields of the badge and allocates a copy.
newMember :: Badge -> Int -> Member
newMember sharedBadge number = length text `seq` Member text (number `mod` 100) (lazy sharedBadge)
  where
    text = "member " ++ show number
{-# NOINLINE newMember #-}

-- Adds the members whose numbers end at 10000 - 1000 * batch.
addMembers :: Club -> Int -> IO ()
addMembers club batch = modifyIORef' (members club) (Map.union added)
  where
    lastNumber = 10000 - 1000 * batch
    added = Map.fromList [(n, newMember (badge (founder club)) n) | n <- [lastNumber - 999 .. lastNumber]]
{-# NOINLINE addMembers #-}

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  table <- newIORef Map.empty
  zero <- length <$> readIORef table
  let counts = [zero + 1 .. 60000]
      text = "<img src=x> \ESC[31m" ++ show zero
  sharedBadge <- evaluate (Badge (Level zero) text)
  firstMember <- evaluate (newMember sharedBadge zero)
  _ <- evaluate (sum counts + length text)
  pointer <- newStablePtr $! Club table counts firstMember text
  let grow batch = deRefStablePtr pointer >>= \club -> addMembers club batch >> performGC
  mapM_ grow [0 .. 2]
  putStrLn "ready"
  requests <- lines <$> getContents
  forM_ (zip [3 ..] requests) $ \(batch, _) -> grow batch >> putStrLn "ok"
